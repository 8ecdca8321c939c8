// Made by clients/generate.py from `zonemesh schema`. Do not edit.
/* eslint-disable @typescript-eslint/no-explicit-any */

export interface AuditRequest {
  accept?: boolean | null;
  after?: number | null;
  since?: number | null;
  until?: number | null;
}

export interface AuditReplyChecked {
  containers: number;
  copies: number;
  items: number;
  offers: number;
  players: number;
  shops: number;
}

export interface AuditReplyGainsReasons {
  amount: number;
  reason: string;
}

export interface AuditReplyGains {
  amount: number;
  currency: string;
  name: string | null;
  player: string;
  reasons: AuditReplyGainsReasons[];
}

export interface AuditReplyTotals {
  currency: string;
  destroyed: number;
  found: number;
  made: number;
}

export interface AuditReply {
  checked: AuditReplyChecked;
  findings: string[];
  gains: AuditReplyGains[];
  next: number | null;
  totals: AuditReplyTotals[];
}

export interface AvatarSetRequest {
  avatar: string;
  epoch: number;
  player: string | number;
}

export type AvatarSetReply = Record<string, never>;

export interface BoardRemoveRequest {
  board: string;
}

export interface BoardRemoveReply {
  removed: boolean;
}

export interface ChannelHistoryRequest {
  before?: number | null;
  channel: string;
  limit?: number | null;
}

export interface ChannelHistoryReply {
  events: unknown[];
  next: number | null;
}

export interface ClaimRequest {
  player?: string | number | null;
  ticket?: string | null;
}

export interface ClaimReplyInboxItemsSlot {
  point: string;
  valence: number;
}

export interface ClaimReplyInboxItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: ClaimReplyInboxItemsSlot | null;
}

export interface ClaimReplyInbox {
  coins?: number;
  currencies?: Record<string, number>;
  data?: unknown;
  items?: ClaimReplyInboxItems[];
  mail: number;
  offer?: number | null;
  order?: number | null;
  returned?: "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | null;
  sender: string | null;
  sent_at: number;
  to?: string | null;
}

export interface ClaimReply {
  data: unknown;
  epoch: number;
  from_world: string | null;
  inbox: ClaimReplyInbox[];
  name: string;
  player: string;
  state: unknown;
  world: string;
  x: number | null;
  y: number | null;
  z: number | null;
}

export interface CoinsGrantRequest {
  coins: number;
  epoch: number;
  player: string | number;
}

export interface CoinsGrantReply {
  coins: number;
}

export interface CoinsTakeRequest {
  coins: number;
  epoch: number;
  player: string | number;
}

export interface CoinsTakeReply {
  coins: number;
}

export interface CommitRequestMovesFrom {
  container?: string | null;
  epoch?: number | null;
  player?: string | number | null;
}

export interface CommitRequestMovesTo {
  container?: string | null;
  epoch?: number | null;
  player?: string | number | null;
}

export interface CommitRequestMoves {
  amount?: number | null;
  coins?: number | null;
  count?: number | null;
  currency?: string | null;
  data?: unknown;
  from?: CommitRequestMovesFrom | null;
  item?: string | null;
  kind?: string | null;
  to?: CommitRequestMovesTo | null;
}

export interface CommitRequestPlayersSend {
  data: unknown;
  to: string | number;
}

export interface CommitRequestPlayers {
  ack?: number[];
  epoch: number;
  player: string | number;
  send?: CommitRequestPlayersSend[];
  state?: unknown;
  x?: number | null;
  y?: number | null;
  z?: number | null;
}

export interface CommitRequestRecords {
  check?: boolean | null;
  delete?: boolean | null;
  key: string;
  ttl?: number | null;
  value?: unknown;
  version: number;
}

export interface CommitRequestScores {
  board: string;
  keep?: "highest" | "lowest" | "latest" | "sum" | null;
  player: string | number;
  score: number;
}

export interface CommitRequestThings {
  data?: unknown;
  kind?: "object" | "creature" | null;
  map: string;
  take?: boolean | null;
  thing: string | number;
  x?: number | null;
  y?: number | null;
}

export interface CommitRequestWorld {
  state: unknown;
  version: number;
  world: string;
}

export interface CommitRequest {
  done?: number[];
  moves?: CommitRequestMoves[];
  players?: CommitRequestPlayers[];
  reason?: string | null;
  records?: CommitRequestRecords[];
  scores?: CommitRequestScores[];
  things?: CommitRequestThings[];
  world?: CommitRequestWorld | null;
}

export interface CommitReplyMovesItemsSlot {
  point: string;
  valence: number;
}

export interface CommitReplyMovesItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: CommitReplyMovesItemsSlot | null;
}

export interface CommitReplyMoves {
  items: CommitReplyMovesItems[];
}

export interface CommitReplyScores {
  rank: number;
  score: number;
}

export interface CommitReplyTaken {
  data: unknown;
  kind: "object" | "creature" | null;
  map: string;
  thing: string;
  x: number;
  y: number;
}

export interface CommitReply {
  moves?: CommitReplyMoves[];
  scores?: CommitReplyScores[];
  taken?: CommitReplyTaken[];
  version?: number | null;
  versions: Record<string, number>;
}

export interface ContainerGetRequest {
  container: string;
}

export interface ContainerGetReplyItemsSlot {
  point: string;
  valence: number;
}

export interface ContainerGetReplyItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: ContainerGetReplyItemsSlot | null;
}

export interface ContainerGetReply {
  coins: number;
  currencies: Record<string, number>;
  items: ContainerGetReplyItems[];
  version: number;
}

export interface DRequest {
  d: string;
  player: string | number;
}

export type DReply = Record<string, never>;

export interface D3RequestCoursePoints {
  x: number;
  y: number;
  z: number;
}

export interface D3RequestCourse {
  points: D3RequestCoursePoints[];
  speed?: number;
  startTime: number;
}

export interface D3Request {
  course: D3RequestCourse;
  facing?: number | string | null;
  player: string | number;
}

export type D3Reply = Record<string, never>;

export interface DrainRequest {
  cancel?: boolean | null;
  deadline?: number | null;
}

export interface DrainReply {
  journal: number;
  players: number;
}

export interface EndEventRequest {
  epoch: number;
  moniker: string;
  player: string | number;
  reward?: boolean | null;
}

export interface EndEventReplyItemsSlot {
  point: string;
  valence: number;
}

export interface EndEventReplyItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: EndEventReplyItemsSlot | null;
}

export interface EndEventReply {
  coins: number;
  currencies?: Record<string, number>;
  items: EndEventReplyItems[];
  paid: number;
}

export interface HandoffRequestSend {
  data: unknown;
  to: string | number;
}

export interface HandoffRequest {
  ack?: number[];
  data?: unknown;
  epoch: number;
  fallback?: string[];
  map?: string | null;
  near?: string | number | null;
  player: string | number;
  send?: HandoffRequestSend[];
  state?: unknown;
  world?: string | null;
  x?: number | null;
  y?: number | null;
  z?: number | null;
}

export interface HandoffReply {
  address: string;
  link?: string | null;
  player: string;
  ticket: string;
  world: string;
}

export interface HandoffPartyRequestPlayersSend {
  data: unknown;
  to: string | number;
}

export interface HandoffPartyRequestPlayers {
  ack?: number[];
  epoch: number;
  player: string | number;
  send?: HandoffPartyRequestPlayersSend[];
  state?: unknown;
  x?: number | null;
  y?: number | null;
  z?: number | null;
}

export interface HandoffPartyRequest {
  data?: unknown;
  fallback?: string[];
  map?: string | null;
  near?: string | number | null;
  players: HandoffPartyRequestPlayers[];
  world?: string | null;
}

export interface HandoffPartyReplyPlayers {
  link?: string | null;
  player: string;
  ticket: string;
}

export interface HandoffPartyReply {
  address: string;
  players: HandoffPartyReplyPlayers[];
  world: string;
}

export interface HandshakeAnswerRequest {
  accept: boolean;
  handoff: number;
  reason?: string | null;
}

export type HandshakeAnswerReply = Record<string, never>;

export interface InstanceListRequest {
  node?: string | null;
  template?: string | null;
}

export interface InstanceListReplyInstances {
  node: string;
  online: number;
  pid: number;
  port: number;
  replaceable: boolean;
  started: number;
  state: "running" | "starting" | "warm" | "stopping" | "superseded" | "replaced";
  template: string;
  world: string;
}

export interface InstanceListReply {
  instances: InstanceListReplyInstances[];
}

export interface InstanceLogRequest {
  lines?: number | null;
  node?: string | null;
  world: string;
}

export interface InstanceLogReply {
  file: string;
  node: string;
  text: string;
}

export interface InventoryRequest {
  player: string | number;
}

export interface InventoryReplyEvents {
  moniker: string;
  started: number;
}

export interface InventoryReplyItemsSlot {
  point: string;
  valence: number;
}

export interface InventoryReplyItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: InventoryReplyItemsSlot | null;
}

export interface InventoryReply {
  avatar: string | null;
  capacity: number;
  coins: number;
  currencies?: Record<string, number>;
  events: InventoryReplyEvents[];
  finished: string[];
  items: InventoryReplyItems[];
  weight: number;
}

export interface ItemCreateRequest {
  count?: number | null;
  data?: unknown;
  epoch: number;
  kind: string;
  player: string | number;
}

export interface ItemCreateReplyItemsSlot {
  point: string;
  valence: number;
}

export interface ItemCreateReplyItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: ItemCreateReplyItemsSlot | null;
}

export interface ItemCreateReplySlot {
  point: string;
  valence: number;
}

export interface ItemCreateReply {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  items?: ItemCreateReplyItems[];
  kind: string;
  slot?: ItemCreateReplySlot | null;
}

export interface ItemDestroyRequest {
  count?: number | null;
  epoch: number;
  item: string;
  player: string | number;
}

export interface ItemDestroyReplySlot {
  point: string;
  valence: number;
}

export interface ItemDestroyReply {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: ItemDestroyReplySlot | null;
}

export interface ItemGiveRequest {
  amount?: number | null;
  coins?: number | null;
  count?: number | null;
  currency?: string | null;
  data?: unknown;
  epoch: number;
  item?: string | null;
  player: string | number;
  to: string | number;
}

export interface ItemGiveReply {
  coins: number;
}

export interface ItemRechargeRequest {
  energy?: string | number | null;
  epoch: number;
  item: string;
  player: string | number;
}

export interface ItemRechargeReplySlot {
  point: string;
  valence: number;
}

export interface ItemRechargeReply {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: ItemRechargeReplySlot | null;
}

export interface ItemTakeOffRequest {
  epoch: number;
  item: string;
  player: string | number;
}

export interface ItemTakeOffReplySlot {
  point: string;
  valence: number;
}

export interface ItemTakeOffReply {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: ItemTakeOffReplySlot | null;
}

export interface ItemUseRequest {
  energy?: string | number | null;
  epoch: number;
  item: string;
  player: string | number;
}

export interface ItemUseReplySlot {
  point: string;
  valence: number;
}

export interface ItemUseReply {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  power: string;
  slot?: ItemUseReplySlot | null;
  vanished: boolean;
}

export interface ItemWearRequest {
  epoch: number;
  item: string;
  player: string | number;
  point?: string | null;
}

export interface ItemWearReplySlot {
  point: string;
  valence: number;
}

export interface ItemWearReply {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: ItemWearReplySlot | null;
}

export interface LedgerRequest {
  before?: number | null;
  container?: string | null;
  item?: string | null;
  limit?: number | null;
  player?: string | number | null;
}

export interface LedgerReplyEntriesFrom {
  container?: string | null;
  deleted?: boolean | null;
  name?: string | null;
  offer?: number | null;
  player?: string | null;
  shop?: string | null;
}

export interface LedgerReplyEntriesTo {
  container?: string | null;
  deleted?: boolean | null;
  name?: string | null;
  offer?: number | null;
  player?: string | null;
  shop?: string | null;
}

export interface LedgerReplyEntries {
  amount?: number | null;
  at: number;
  count?: number | null;
  currency?: string | null;
  from: LedgerReplyEntriesFrom | null;
  item?: string | null;
  kind?: string | null;
  number: number;
  reason: string;
  to: LedgerReplyEntriesTo | null;
  world: string | null;
}

export interface LedgerReply {
  entries: LedgerReplyEntries[];
  next: number | null;
}

export interface LineJoinRequestPlayers {
  epoch?: number | null;
  player: string | number;
}

export interface LineJoinRequest {
  players: (LineJoinRequestPlayers | string | number)[];
  priority?: number | null;
  world: string;
}

export interface LineJoinReply {
  position: number;
}

export interface LineLeaveRequestPlayers {
  epoch?: number | null;
  player: string | number;
}

export interface LineLeaveRequest {
  players: (LineLeaveRequestPlayers | string | number)[];
}

export type LineLeaveReply = Record<string, never>;

export interface LoadRequest {
  player: string | number;
}

export interface LoadReplyInboxItemsSlot {
  point: string;
  valence: number;
}

export interface LoadReplyInboxItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: LoadReplyInboxItemsSlot | null;
}

export interface LoadReplyInbox {
  coins?: number;
  currencies?: Record<string, number>;
  data?: unknown;
  items?: LoadReplyInboxItems[];
  mail: number;
  offer?: number | null;
  order?: number | null;
  returned?: "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | null;
  sender: string | null;
  sent_at: number;
  to?: string | null;
}

export interface LoadReplyLast {
  world: string;
  x: number | null;
  y: number | null;
  z: number | null;
}

export interface LoadReply {
  epoch: number;
  fallback?: string[];
  inbox: LoadReplyInbox[];
  last: LoadReplyLast | null;
  name: string;
  player: string;
  recovered: boolean;
  state: unknown;
  world: string;
}

export interface LoginRequest {
  force?: boolean | null;
  kick?: boolean | null;
  name?: string | null;
  operator?: boolean | null;
  player: string | number;
  take_name?: boolean | null;
  world?: string | null;
}

export interface LoginReplyInboxItemsSlot {
  point: string;
  valence: number;
}

export interface LoginReplyInboxItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: LoginReplyInboxItemsSlot | null;
}

export interface LoginReplyInbox {
  coins?: number;
  currencies?: Record<string, number>;
  data?: unknown;
  items?: LoginReplyInboxItems[];
  mail: number;
  offer?: number | null;
  order?: number | null;
  returned?: "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | null;
  sender: string | null;
  sent_at: number;
  to?: string | null;
}

export interface LoginReplyLast {
  world: string;
  x: number | null;
  y: number | null;
  z: number | null;
}

export interface LoginReply {
  epoch: number;
  fallback?: string[];
  inbox: LoginReplyInbox[];
  last: LoginReplyLast | null;
  name: string;
  player: string;
  recovered: boolean;
  state: unknown;
  world: string;
}

export interface LogoutRequestSend {
  data: unknown;
  to: string | number;
}

export interface LogoutRequest {
  ack?: number[];
  epoch: number;
  player: string | number;
  send?: LogoutRequestSend[];
  state?: unknown;
  x?: number | null;
  y?: number | null;
  z?: number | null;
}

export type LogoutReply = Record<string, never>;

export interface MailSendRequestGive {
  amount?: number | null;
  coins?: number | null;
  count?: number | null;
  currency?: string | null;
  data?: unknown;
  item?: string | null;
  kind?: string | null;
}

export interface MailSendRequest {
  data?: unknown;
  give?: MailSendRequestGive[];
  player: string | number;
  reason?: string | null;
}

export type MailSendReply = Record<string, never>;

export interface MapCreateRequestDefault {
  coin?: number | null;
  desc?: string | null;
  image?: string | null;
  item?: number | null;
  monster?: number | null;
  name?: string | null;
  player?: number | null;
  type?: number | null;
}

export interface MapCreateRequestTypes {
  coin?: number | null;
  desc?: string | null;
  image?: string | null;
  item?: number | null;
  monster?: number | null;
  name?: string | null;
  npc?: string | null;
  player?: number | null;
  type?: number | null;
}

export interface MapCreateRequest {
  cell_size?: number | null;
  default?: MapCreateRequestDefault | null;
  ground?: "xy" | "xz" | null;
  map: string;
  types?: MapCreateRequestTypes[] | null;
}

export interface MapCreateReply {
  created: boolean;
}

export interface MapDeleteRequest {
  map: string;
}

export type MapDeleteReply = Record<string, never>;

export interface MapExportRequestAfter {
  x: number;
  y: number;
}

export interface MapExportRequest {
  after?: MapExportRequestAfter | null;
  map: string;
}

export interface MapExportReplyNext {
  x: number;
  y: number;
}

export interface MapExportReplySuperCellsCellsPalette {
  coin?: number | null;
  desc?: string | null;
  image?: string | null;
  item?: number | null;
  monster?: number | null;
  name?: string | null;
  player?: number | null;
  type?: number | null;
}

export interface MapExportReplySuperCellsCells {
  palette: MapExportReplySuperCellsCellsPalette[];
  rows: string[];
}

export interface MapExportReplySuperCellsCorner {
  x: number;
  y: number;
}

export interface MapExportReplySuperCells {
  cells: MapExportReplySuperCellsCells;
  corner: MapExportReplySuperCellsCorner;
}

export interface MapExportReply {
  next: MapExportReplyNext | null;
  super_cells: MapExportReplySuperCells[];
}

export interface MapImportRequestCommit {
  replace_cells?: boolean;
  replace_things?: boolean;
}

export interface MapImportRequestSuperCellsCellsPalette {
  coin?: number | null;
  desc?: string | null;
  image?: string | null;
  item?: number | null;
  monster?: number | null;
  name?: string | null;
  player?: number | null;
  type?: number | null;
}

export interface MapImportRequestSuperCellsCells {
  palette: MapImportRequestSuperCellsCellsPalette[];
  rows: string[];
}

export interface MapImportRequestSuperCellsCorner {
  x: number;
  y: number;
}

export interface MapImportRequestSuperCells {
  cells: MapImportRequestSuperCellsCells;
  corner: MapImportRequestSuperCellsCorner;
}

export interface MapImportRequestThings {
  data?: unknown;
  kind?: "object" | "creature";
  thing: string | number;
  x: number;
  y: number;
}

export interface MapImportRequest {
  commit?: MapImportRequestCommit | null;
  import?: number | null;
  map: string;
  super_cells?: MapImportRequestSuperCells[];
  things?: MapImportRequestThings[];
}

export interface MapImportReply {
  import: number;
  new_types: number[];
}

export interface MapInfoRequest {
  map: string;
}

export interface MapInfoReplyDefault {
  coin?: number | null;
  desc?: string | null;
  image?: string | null;
  item?: number | null;
  monster?: number | null;
  name?: string | null;
  player?: number | null;
  type?: number | null;
}

export interface MapInfoReplyRegions {
  height: number;
  width: number;
  world: string;
  x: number;
  y: number;
}

export interface MapInfoReplyTypes {
  coin?: number | null;
  desc?: string | null;
  image?: string | null;
  item?: number | null;
  monster?: number | null;
  name?: string | null;
  npc?: string | null;
  player?: number | null;
  type?: number | null;
}

export interface MapInfoReply {
  cell_size: number;
  colors: string[];
  default: MapInfoReplyDefault;
  ground: "xy" | "xz";
  map: string;
  regions: MapInfoReplyRegions[];
  types: MapInfoReplyTypes[];
}

export type MapListRequest = Record<string, never>;

export interface MapListReply {
  maps: string[];
}

export interface MapLocateRequest {
  map: string;
}

export interface MapLocateReplyCell {
  x: number;
  y: number;
}

export interface MapLocateReply {
  cell: MapLocateReplyCell | null;
}

export interface MapPlaceRequest {
  data?: unknown;
  kind?: "object" | "creature" | null;
  map: string;
  thing: string | number;
  x: number;
  y: number;
}

export type MapPlaceReply = Record<string, never>;

export interface MapRegionRequest {
  height: number;
  map: string;
  width: number;
  world: string;
  x: number;
  y: number;
}

export type MapRegionReply = Record<string, never>;

export interface MapRemoveRequest {
  data?: unknown;
  kind?: "object" | "creature" | null;
  map: string;
  thing: string | number;
  x?: number | null;
  y?: number | null;
}

export interface MapRemoveReply {
  removed: boolean;
}

export interface MapSetRequestCells {
  coin?: number | null;
  desc?: string | null;
  image?: string | null;
  item?: number | null;
  monster?: number | null;
  name?: string | null;
  player?: number | null;
  type?: number | null;
  x: number;
  y: number;
}

export interface MapSetRequest {
  cells: MapSetRequestCells[];
  map: string;
}

export type MapSetReply = Record<string, never>;

export interface MapTerrainRequest {
  map: string;
  types: number[];
  width: number;
  x: number;
  y: number;
}

export type MapTerrainReply = Record<string, never>;

export interface MapUnregionRequest {
  map: string;
  world: string;
}

export type MapUnregionReply = Record<string, never>;

export interface MapViewRequest {
  map: string;
  radius?: number | null;
  x: number;
  y: number;
}

export interface MapViewReplyCells {
  coin: number;
  desc: string;
  image: string;
  item: number;
  monster: number;
  name: string;
  npc?: string | null;
  player: number;
  type: number;
  x: number;
  y: number;
}

export interface MapViewReplyThings {
  data: unknown;
  kind: "object" | "creature";
  thing: string;
  x: number;
  y: number;
}

export interface MapViewReply {
  cells: MapViewReplyCells[][];
  stale?: boolean;
  things: MapViewReplyThings[];
}

export interface MatchCancelRequest {
  player: string | number;
  queue: string;
}

export interface MatchCancelReply {
  players: string[];
}

export interface MatchJoinRequest {
  players: (string | number)[];
  queue: string;
  rating?: number | null;
}

export type MatchJoinReply = Record<string, never>;

export type MeshStatusRequest = Record<string, never>;

export interface MeshStatusReplyFailures {
  count: number;
  error: string;
  limit?: string | null;
}

export interface MeshStatusReplyLines {
  waiting: number;
  world: string;
}

export interface MeshStatusReplyNodes {
  catalogue_differs: boolean;
  draining: boolean;
  name: string;
  peers_differ: boolean;
  reason?: string | null;
  received_bytes: number;
  route: "self" | "direct" | "relayed" | "down";
  rtt_ms?: number | null;
  sent_bytes: number;
  vault_differs: boolean;
  version?: string | null;
  via?: string | null;
}

export interface MeshStatusReplyQueues {
  node: string;
  polling: number;
  queue: string;
  starting: number;
  template: string;
  waiting: number;
}

export interface MeshStatusReplyTemplates {
  instances: number;
  max: number;
  name: string;
  problem?: string | null;
  replaced: number;
  warm: number;
}

export interface MeshStatusReplyVaultCopies {
  behind: string[];
  mirror?: string | null;
  seats: number;
  to_spare: number;
  voters: string[];
}

export interface MeshStatusReply {
  attention: string[];
  counters: Record<string, number>;
  disk_free_bytes?: number | null;
  failures: MeshStatusReplyFailures[];
  instances: number;
  journal: number;
  lines: MeshStatusReplyLines[];
  node: string;
  nodes: MeshStatusReplyNodes[];
  on_one_disk: boolean;
  players: number;
  quarantined: number | null;
  queues: MeshStatusReplyQueues[];
  scheduled: number | null;
  seats: number;
  stranded: boolean;
  templates: MeshStatusReplyTemplates[];
  upgrading: boolean;
  vault: string | null;
  vault_copies?: MeshStatusReplyVaultCopies | null;
  vault_host?: string | null;
  vault_problem?: string | null;
}

export interface OfferAcceptRequest {
  epoch: number;
  offer: number;
  player: string | number;
}

export interface OfferAcceptReplyGotItemsSlot {
  point: string;
  valence: number;
}

export interface OfferAcceptReplyGotItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: OfferAcceptReplyGotItemsSlot | null;
}

export interface OfferAcceptReplyGot {
  coins: number;
  currencies: Record<string, number>;
  items: OfferAcceptReplyGotItems[];
}

export interface OfferAcceptReply {
  got: OfferAcceptReplyGot;
}

export interface OfferCancelRequest {
  epoch: number;
  offer: number;
  player: string | number;
}

export interface OfferCancelReply {
  mailed: boolean;
}

export interface OfferCreateRequestGive {
  amount?: number | null;
  coins?: number | null;
  count?: number | null;
  currency?: string | null;
  data?: unknown;
  item?: string | null;
  kind?: string | null;
}

export interface OfferCreateRequestWant {
  amount?: number | null;
  coins?: number | null;
  count?: number | null;
  currency?: string | null;
  data?: unknown;
  item?: string | null;
  kind?: string | null;
}

export interface OfferCreateRequest {
  epoch: number;
  give: OfferCreateRequestGive[];
  market?: string | null;
  player: string | number;
  to?: string | number | null;
  ttl: number;
  want: OfferCreateRequestWant[];
}

export interface OfferCreateReply {
  expires_at: number;
  offer: number;
}

export interface OfferListRequest {
  after?: string | null;
  kind?: string | null;
  limit?: number | null;
  market?: string | null;
  player?: string | number | null;
  to?: string | number | null;
}

export interface OfferListReplyOffersGive {
  amount?: number | null;
  coins?: number | null;
  count?: number | null;
  currency?: string | null;
  data?: unknown;
  energy?: string | null;
  item?: string | null;
  kind?: string | null;
}

export interface OfferListReplyOffersWant {
  amount?: number | null;
  coins?: number | null;
  count?: number | null;
  currency?: string | null;
  data?: unknown;
  energy?: string | null;
  item?: string | null;
  kind?: string | null;
}

export interface OfferListReplyOffers {
  expires_at: number;
  fee_percent: number;
  give: OfferListReplyOffersGive[];
  kind: string;
  market?: string | null;
  name: string;
  offer: number;
  player: string;
  price: number;
  to?: string | null;
  want: OfferListReplyOffersWant[];
}

export interface OfferListReply {
  next: string | null;
  offers: OfferListReplyOffers[];
}

export interface OperatorLogRequest {
  before?: number | null;
  limit?: number | null;
  player?: string | number | null;
}

export interface OperatorLogReplyActions {
  at: number;
  command: string;
  d: unknown;
  node: string;
  number: number;
  player: string | null;
}

export interface OperatorLogReply {
  actions: OperatorLogReplyActions[];
  next: number | null;
}

export interface PeerForgetRequest {
  dry_run?: boolean | null;
  node: string;
}

export interface PeerForgetReplyPlayers {
  name: string;
  player: string;
  saved_at: number;
}

export interface PeerForgetReply {
  copy_changed_at: number | null;
  count: number;
  players: PeerForgetReplyPlayers[];
  recovered: boolean;
}

export type PingRequest = Record<string, never>;

export interface PingReply {
  time: number;
}

export interface PlayerBanRequest {
  player: string | number;
  reason: string;
  until?: number | null;
}

export type PlayerBanReply = Record<string, never>;

export interface PlayerBelongingsRequest {
  name?: string | null;
  player?: string | number | null;
}

export interface PlayerBelongingsReplyBan {
  reason: string;
  until: number | null;
}

export interface PlayerBelongingsReplyInboxItemsSlot {
  point: string;
  valence: number;
}

export interface PlayerBelongingsReplyInboxItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: PlayerBelongingsReplyInboxItemsSlot | null;
}

export interface PlayerBelongingsReplyInbox {
  coins?: number;
  currencies?: Record<string, number>;
  data?: unknown;
  items?: PlayerBelongingsReplyInboxItems[];
  mail: number;
  offer?: number | null;
  order?: number | null;
  returned?: "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | null;
  sender: string | null;
  sent_at: number;
  to?: string | null;
}

export interface PlayerBelongingsReplyInventoryEvents {
  moniker: string;
  started: number;
}

export interface PlayerBelongingsReplyInventoryItemsSlot {
  point: string;
  valence: number;
}

export interface PlayerBelongingsReplyInventoryItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: PlayerBelongingsReplyInventoryItemsSlot | null;
}

export interface PlayerBelongingsReplyInventory {
  avatar: string | null;
  coins: number;
  currencies?: Record<string, number>;
  events: PlayerBelongingsReplyInventoryEvents[];
  finished: string[];
  items: PlayerBelongingsReplyInventoryItems[];
}

export interface PlayerBelongingsReplyMute {
  reason: string;
  until: number | null;
}

export interface PlayerBelongingsReply {
  ban: PlayerBelongingsReplyBan | null;
  inbox: PlayerBelongingsReplyInbox[];
  inventory: PlayerBelongingsReplyInventory;
  mute: PlayerBelongingsReplyMute | null;
}

export interface PlayerDeleteRequest {
  player: string | number;
}

export type PlayerDeleteReply = Record<string, never>;

export interface PlayerExportRequest {
  after?: string | number | null;
  limit?: number | null;
}

export interface PlayerExportReplyPlayersInboxItemsSlot {
  point: string;
  valence: number;
}

export interface PlayerExportReplyPlayersInboxItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: PlayerExportReplyPlayersInboxItemsSlot | null;
}

export interface PlayerExportReplyPlayersInbox {
  coins?: number;
  currencies?: Record<string, number>;
  data?: unknown;
  items?: PlayerExportReplyPlayersInboxItems[];
  mail: number;
  offer?: number | null;
  order?: number | null;
  returned?: "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | null;
  sender: string | null;
  sent_at: number;
  to?: string | null;
}

export interface PlayerExportReplyPlayersInventoryEvents {
  moniker: string;
  started: number;
}

export interface PlayerExportReplyPlayersInventoryItemsSlot {
  point: string;
  valence: number;
}

export interface PlayerExportReplyPlayersInventoryItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: PlayerExportReplyPlayersInventoryItemsSlot | null;
}

export interface PlayerExportReplyPlayersInventory {
  avatar: string | null;
  coins: number;
  currencies?: Record<string, number>;
  events: PlayerExportReplyPlayersInventoryEvents[];
  finished: string[];
  items: PlayerExportReplyPlayersInventoryItems[];
}

export interface PlayerExportReplyPlayersLast {
  world: string;
  x: number | null;
  y: number | null;
  z: number | null;
}

export interface PlayerExportReplyPlayers {
  epoch: number;
  inbox: PlayerExportReplyPlayersInbox[];
  inventory: PlayerExportReplyPlayersInventory;
  last: PlayerExportReplyPlayersLast | null;
  name: string;
  player: string;
  resting: boolean;
  saved_at: number;
  state: unknown;
}

export interface PlayerExportReply {
  next: string | null;
  players: PlayerExportReplyPlayers[];
  total?: number | null;
}

export interface PlayerFindRequest {
  name?: string | null;
  player?: string | number | null;
}

export interface PlayerFindReply {
  name: string;
  node: string;
  player: string;
  world: string;
}

export interface PlayerGetRequest {
  at?: number | null;
  epoch?: number | null;
  name?: string | null;
  player?: string | number | null;
}

export interface PlayerGetReplyInboxItemsSlot {
  point: string;
  valence: number;
}

export interface PlayerGetReplyInboxItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: PlayerGetReplyInboxItemsSlot | null;
}

export interface PlayerGetReplyInbox {
  coins?: number;
  currencies?: Record<string, number>;
  data?: unknown;
  items?: PlayerGetReplyInboxItems[];
  mail: number;
  offer?: number | null;
  order?: number | null;
  returned?: "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | null;
  sender: string | null;
  sent_at: number;
  to?: string | null;
}

export interface PlayerGetReplyInventoryEvents {
  moniker: string;
  started: number;
}

export interface PlayerGetReplyInventoryItemsSlot {
  point: string;
  valence: number;
}

export interface PlayerGetReplyInventoryItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: PlayerGetReplyInventoryItemsSlot | null;
}

export interface PlayerGetReplyInventory {
  avatar: string | null;
  coins: number;
  currencies?: Record<string, number>;
  events: PlayerGetReplyInventoryEvents[];
  finished: string[];
  items: PlayerGetReplyInventoryItems[];
}

export interface PlayerGetReplyLast {
  world: string;
  x: number | null;
  y: number | null;
  z: number | null;
}

export interface PlayerGetReply {
  epoch: number;
  inbox: PlayerGetReplyInbox[];
  inventory: PlayerGetReplyInventory;
  last: PlayerGetReplyLast | null;
  name: string;
  player: string;
  resting: boolean;
  saved_at: number;
  state: unknown;
}

export interface PlayerHistoryRequest {
  name?: string | null;
  player?: string | number | null;
}

export interface PlayerHistoryReplyVersions {
  at: number;
  cause: "login" | "save" | "logout" | "put" | "rollback" | "quarantined";
  epoch: number;
  world: string | null;
}

export interface PlayerHistoryReply {
  name: string;
  player: string;
  versions: PlayerHistoryReplyVersions[];
}

export interface PlayerKickRequest {
  name?: string | null;
  player?: string | number | null;
}

export interface PlayerKickReply {
  text: string;
}

export interface PlayerListRequest {
  after?: string | number | null;
  limit?: number | null;
  world?: string | null;
}

export interface PlayerListReplyPlayers {
  name: string;
  node: string;
  player: string;
  world: string;
}

export interface PlayerListReply {
  next: string | null;
  players: PlayerListReplyPlayers[];
}

export interface PlayerLookupRequest {
  name?: string | null;
  player?: string | number | null;
}

export interface PlayerLookupReplyLast {
  world: string;
  x: number | null;
  y: number | null;
  z: number | null;
}

export interface PlayerLookupReply {
  last: PlayerLookupReplyLast | null;
  name: string;
  online: boolean;
  player: string;
  seen_at: number | null;
}

export interface PlayerMuteRequest {
  player: string | number;
  reason: string;
  until?: number | null;
}

export type PlayerMuteReply = Record<string, never>;

export interface PlayerPositionRequest {
  at?: number | null;
  player: string | number;
}

export interface PlayerPositionReplyCourse1EndPoint {
  x: number;
  y: number;
  z: number;
}

export interface PlayerPositionReplyCourse1StartPoint {
  x: number;
  y: number;
  z: number;
}

export interface PlayerPositionReplyCourse1 {
  endPoint: PlayerPositionReplyCourse1EndPoint;
  speed: number;
  startPoint: PlayerPositionReplyCourse1StartPoint;
  startTime: number;
}

export interface PlayerPositionReplyCourse2Points {
  x: number;
  y: number;
  z: number;
}

export interface PlayerPositionReplyCourse2 {
  points: PlayerPositionReplyCourse2Points[];
  speed: number;
  startTime: number;
}

export interface PlayerPositionReply {
  at: number;
  course: PlayerPositionReplyCourse1 | PlayerPositionReplyCourse2 | null;
  facing: number | null;
  player: string;
  world: string;
  x: number | null;
  y: number | null;
  z: number | null;
}

export interface PlayerPutRequestInboxItemsSlot {
  point: string;
  valence: number;
}

export interface PlayerPutRequestInboxItems {
  count?: number | null;
  data?: unknown;
  energy?: string | number | null;
  item: string;
  kind: string;
  slot?: PlayerPutRequestInboxItemsSlot | null;
}

export interface PlayerPutRequestInbox {
  coins?: number;
  currencies?: Record<string, number>;
  data?: unknown;
  items?: PlayerPutRequestInboxItems[];
  mail?: number;
  offer?: number | null;
  order?: number | null;
  returned?: "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | null;
  sender?: string | number | null;
  sent_at?: number;
  to?: string | number | null;
}

export interface PlayerPutRequestInventoryEvents {
  moniker: string;
  started: number;
}

export interface PlayerPutRequestInventoryItemsSlot {
  point: string;
  valence: number;
}

export interface PlayerPutRequestInventoryItems {
  count?: number | null;
  data?: unknown;
  energy?: string | number | null;
  item: string;
  kind: string;
  slot?: PlayerPutRequestInventoryItemsSlot | null;
}

export interface PlayerPutRequestInventory {
  avatar?: string | null;
  coins?: number;
  currencies?: Record<string, number>;
  events?: PlayerPutRequestInventoryEvents[];
  finished?: string[];
  items?: PlayerPutRequestInventoryItems[];
}

export interface PlayerPutRequestLast {
  world: string;
  x?: number | null;
  y?: number | null;
  z?: number | null;
}

export interface PlayerPutRequest {
  inbox?: PlayerPutRequestInbox[] | null;
  inventory?: PlayerPutRequestInventory | null;
  last?: PlayerPutRequestLast | null;
  name?: string | null;
  player: string | number;
  state?: unknown;
}

export interface PlayerPutReplyElsewhereFrom {
  container?: string | null;
  deleted?: boolean | null;
  name?: string | null;
  offer?: number | null;
  player?: string | null;
  shop?: string | null;
}

export interface PlayerPutReplyElsewhereTo {
  container?: string | null;
  deleted?: boolean | null;
  name?: string | null;
  offer?: number | null;
  player?: string | null;
  shop?: string | null;
}

export interface PlayerPutReplyElsewhere {
  amount?: number | null;
  count?: number | null;
  currency?: string | null;
  from: PlayerPutReplyElsewhereFrom | null;
  item?: string | null;
  kind?: string | null;
  to: PlayerPutReplyElsewhereTo | null;
}

export interface PlayerPutReply {
  elsewhere: PlayerPutReplyElsewhere[];
}

export interface PlayerRollbackRequest {
  at: number;
  dry_run?: boolean | null;
  player: string | number;
}

export interface PlayerRollbackReplyChangesFrom {
  container?: string | null;
  deleted?: boolean | null;
  name?: string | null;
  offer?: number | null;
  player?: string | null;
  shop?: string | null;
}

export interface PlayerRollbackReplyChangesTo {
  container?: string | null;
  deleted?: boolean | null;
  name?: string | null;
  offer?: number | null;
  player?: string | null;
  shop?: string | null;
}

export interface PlayerRollbackReplyChanges {
  amount?: number | null;
  count?: number | null;
  currency?: string | null;
  from: PlayerRollbackReplyChangesFrom | null;
  item?: string | null;
  kind?: string | null;
  to: PlayerRollbackReplyChangesTo | null;
}

export interface PlayerRollbackReplyElsewhereFrom {
  container?: string | null;
  deleted?: boolean | null;
  name?: string | null;
  offer?: number | null;
  player?: string | null;
  shop?: string | null;
}

export interface PlayerRollbackReplyElsewhereTo {
  container?: string | null;
  deleted?: boolean | null;
  name?: string | null;
  offer?: number | null;
  player?: string | null;
  shop?: string | null;
}

export interface PlayerRollbackReplyElsewhere {
  amount?: number | null;
  count?: number | null;
  currency?: string | null;
  from: PlayerRollbackReplyElsewhereFrom | null;
  item?: string | null;
  kind?: string | null;
  to: PlayerRollbackReplyElsewhereTo | null;
}

export interface PlayerRollbackReplyLostFrom {
  container?: string | null;
  deleted?: boolean | null;
  name?: string | null;
  offer?: number | null;
  player?: string | null;
  shop?: string | null;
}

export interface PlayerRollbackReplyLostTo {
  container?: string | null;
  deleted?: boolean | null;
  name?: string | null;
  offer?: number | null;
  player?: string | null;
  shop?: string | null;
}

export interface PlayerRollbackReplyLost {
  amount?: number | null;
  count?: number | null;
  currency?: string | null;
  from: PlayerRollbackReplyLostFrom | null;
  item?: string | null;
  kind?: string | null;
  to: PlayerRollbackReplyLostTo | null;
}

export interface PlayerRollbackReply {
  at: number;
  changes: PlayerRollbackReplyChanges[];
  elsewhere: PlayerRollbackReplyElsewhere[];
  lost: PlayerRollbackReplyLost[];
}

export interface PlayerSearchRequest {
  after?: string | null;
  limit?: number | null;
  text: string;
}

export interface PlayerSearchReplyPlayers {
  name: string;
  online: boolean;
  player: string;
}

export interface PlayerSearchReply {
  next: string | null;
  players: PlayerSearchReplyPlayers[];
}

export interface PlayerUnbanRequest {
  player: string | number;
}

export type PlayerUnbanReply = Record<string, never>;

export interface PlayerUnmuteRequest {
  player: string | number;
}

export type PlayerUnmuteReply = Record<string, never>;

export interface PublishRequest {
  channel: string;
  data: unknown;
  keep?: boolean | null;
}

export type PublishReply = Record<string, never>;

export interface QuarantineListRequest {
  after?: string | number | null;
  limit?: number | null;
}

export interface QuarantineListReplyRecords {
  epoch: number;
  name: string;
  player: string;
  saved_at: number;
  since: number;
}

export interface QuarantineListReply {
  next: string | null;
  records: QuarantineListReplyRecords[];
}

export interface RecordGetRequest {
  keys: string[];
}

export interface RecordGetReplyRecords {
  expires_at?: number | null;
  key: string;
  value: unknown;
  version: number;
}

export interface RecordGetReply {
  records: RecordGetReplyRecords[];
}

export interface RecordListRequest {
  after?: string | null;
  limit?: number | null;
  prefix: string;
}

export interface RecordListReplyRecords {
  expires_at?: number | null;
  key: string;
  value: unknown;
  version: number;
}

export interface RecordListReply {
  next: string | null;
  records: RecordListReplyRecords[];
}

export interface RecordUnwatchRequest {
  prefix: string;
}

export type RecordUnwatchReply = Record<string, never>;

export interface RecordWatchRequest {
  after?: number | null;
  prefix: string;
}

export interface RecordWatchReply {
  seq: number;
}

export type ReloadRequest = Record<string, never>;

export interface ReloadReply {
  changes: string[];
  needs_restart: string[];
}

export interface SaveRequestPlayersSend {
  data: unknown;
  to: string | number;
}

export interface SaveRequestPlayers {
  ack?: number[];
  epoch: number;
  player: string | number;
  send?: SaveRequestPlayersSend[];
  state?: unknown;
  x?: number | null;
  y?: number | null;
  z?: number | null;
}

export interface SaveRequest {
  players: SaveRequestPlayers[];
}

export type SaveReply = Record<string, never>;

export interface ScheduleRequest {
  at?: number | null;
  channel: string;
  data?: unknown;
  every?: number | null;
  name: string;
  start?: number | null;
  until?: number | null;
}

export interface ScheduleReply {
  due: number | null;
}

export interface ScheduleListRequest {
  after?: string | null;
  limit?: number | null;
}

export interface ScheduleListReplySchedules1 {
  channel: any /* string | undefined */;
  data: unknown;
  due: number;
  name: string;
  task?: number | null;
  world?: string | null;
  at: number;
}

export interface ScheduleListReplySchedules2 {
  channel: any /* string | undefined */;
  data: unknown;
  due: number;
  name: string;
  task?: number | null;
  world?: string | null;
  every: number;
  start?: number | null;
  until?: number | null;
}

export interface ScheduleListReply {
  next: string | null;
  schedules: (ScheduleListReplySchedules1 | ScheduleListReplySchedules2)[];
}

export interface ScoreRankRequest {
  around?: number | null;
  board: string;
  player: string | number;
}

export interface ScoreRankReplyScores {
  name: string | null;
  player: string;
  rank: number;
  score: number;
}

export interface ScoreRankReply {
  count: number;
  rank: number | null;
  score: number | null;
  scores: ScoreRankReplyScores[];
}

export interface ScoreRemoveRequest {
  board: string;
  player: string | number;
}

export interface ScoreRemoveReply {
  removed: boolean;
}

export interface ScoreSetRequest {
  board: string;
  keep?: "highest" | "lowest" | "latest" | "sum" | null;
  player: string | number;
  score: number;
}

export interface ScoreSetReply {
  rank: number;
  score: number;
}

export interface ScoreTopRequest {
  after?: number | null;
  board: string;
  limit?: number | null;
}

export interface ScoreTopReplyScores {
  name: string | null;
  player: string;
  rank: number;
  score: number;
}

export interface ScoreTopReply {
  count: number;
  next: number | null;
  scores: ScoreTopReplyScores[];
}

export interface SharedExportRequest {
  after?: string | null;
}

export interface SharedExportReply {
  entries: unknown[];
  next: string | null;
}

export interface SharedImportRequest {
  entries: unknown[];
}

export interface SharedImportReply {
  count: number;
  elsewhere: number;
  ended: number;
  expired: number;
}

export interface SharedListRequest {
  after?: string | null;
  of: "boards" | "markets";
}

export interface SharedListReply {
  names: string[];
  next: string | null;
}

export interface ShopBuyRequest {
  count?: number | null;
  epoch: number;
  item?: string | null;
  kind: string;
  map?: string | null;
  player: string | number;
  shop?: string | null;
  x?: number | null;
  y?: number | null;
}

export interface ShopBuyReplySlot {
  point: string;
  valence: number;
}

export interface ShopBuyReply {
  coins: number;
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item?: string;
  kind?: string;
  order: number;
  pending: boolean;
  price: number;
  slot?: ShopBuyReplySlot | null;
}

export interface ShopListRequest {
  after?: string | null;
  limit?: number | null;
  map?: string | null;
  shop?: string | null;
  x?: number | null;
  y?: number | null;
}

export interface ShopListReplyItemsSlot {
  point: string;
  valence: number;
}

export interface ShopListReplyItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  price: number | null;
  slot?: ShopListReplyItemsSlot | null;
  standing?: boolean;
}

export interface ShopListReply {
  items: ShopListReplyItems[];
  next: string | null;
}

export interface ShopSellRequest {
  count?: number | null;
  epoch: number;
  item: string;
  map?: string | null;
  player: string | number;
  shop?: string | null;
  x?: number | null;
  y?: number | null;
}

export interface ShopSellReplySlot {
  point: string;
  valence: number;
}

export interface ShopSellReply {
  coins: number;
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item?: string;
  kind?: string;
  order: number;
  pending: boolean;
  price: number;
  slot?: ShopSellReplySlot | null;
}

export interface SignInRequest {
  heartbeat?: number | null;
  role: "zone" | "operator";
  run_id?: string | null;
  texts?: boolean | null;
  token: string;
}

export interface SignInReplyTimeouts {
  handshake: number;
  recall: number;
  resume: number;
  ticket: number;
}

export interface SignInReply {
  node: string;
  protocol: number;
  time: number;
  timeouts: SignInReplyTimeouts;
  version: string;
}

export interface SpeakRequest {
  channel?: string | null;
  keep?: boolean | null;
  key?: unknown;
  plain?: boolean | null;
  player: string | number;
  speech: string;
  vol?: "shout" | "talk" | "whisper" | null;
}

export interface SpeakReply {
  text?: string | null;
}

export interface StartEventRequest {
  epoch: number;
  moniker: string;
  player: string | number;
}

export interface StartEventReply {
  moniker: string;
  started: number;
}

export interface SubscribeRequest {
  after?: number | null;
  channel: string;
}

export interface SubscribeReply {
  seq: number;
}

export interface TemplateRestartRequest {
  deadline: number;
  except?: string[];
  node?: string | null;
  template: string;
}

export interface TemplateRestartReply {
  stopped: number;
  warned: number;
}

export interface TicketIssueRequest {
  data?: unknown;
  fallback?: string[];
  map?: string | null;
  name?: string | null;
  near?: string | number | null;
  player: string | number;
  world?: string | null;
  x?: number | null;
  y?: number | null;
  z?: number | null;
}

export interface TicketIssueReply {
  address: string;
  link?: string | null;
  player: string;
  ticket: string;
  world: string;
}

export interface TraceRequest {
  world: string;
}

export type TraceReply = Record<string, never>;

export interface UnscheduleRequest {
  name: string;
}

export interface UnscheduleReply {
  removed: boolean;
}

export interface UnsubscribeRequest {
  channel: string;
}

export type UnsubscribeReply = Record<string, never>;

export interface VaultAdoptRequest {
  dry_run?: boolean | null;
  go_back?: boolean | null;
}

export interface VaultAdoptReply {
  changed: boolean;
  replaces: string | null;
  store: string;
}

export interface WorldAnswerRequest {
  call: number;
  data: unknown;
}

export type WorldAnswerReply = Record<string, never>;

export interface WorldCallRequest {
  data: unknown;
  world: string;
}

export interface WorldCallReply {
  data: unknown;
}

export interface WorldListRequest {
  after?: string | null;
  limit?: number | null;
}

export interface WorldListReplyWorlds {
  address: string;
  capacity: number | null;
  copy_of?: string | null;
  meta: unknown;
  node: string;
  online: number;
  world: string;
}

export interface WorldListReply {
  next: string | null;
  worlds: WorldListReplyWorlds[];
}

export interface WorldLoadRequest {
  world: string;
}

export interface WorldLoadReply {
  state: unknown;
  version: number;
}

export interface WorldRegisterRequest {
  address?: string | null;
  admit?: "all" | "ask" | "none" | null;
  allow?: (string | number)[] | null;
  capacity?: number | null;
  claim_by_player?: boolean | null;
  copy_of?: string | null;
  fallback?: string[] | null;
  link?: string | null;
  login?: boolean | null;
  meta?: unknown;
  replace?: boolean | null;
  transient?: boolean | null;
  world: string;
}

export interface WorldRegisterReplyPlayers {
  epoch: number;
  player: string;
}

export interface WorldRegisterReply {
  players: WorldRegisterReplyPlayers[];
}

export interface WorldResolveRequest {
  start?: boolean | null;
  world: string;
}

export interface WorldResolveReply {
  address: string;
  capacity: number | null;
  copy_of?: string | null;
  meta: unknown;
  node: string;
  online: number;
  world: string;
}

export interface WorldRestartRequest {
  deadline: number;
  world: string;
}

export interface WorldRestartReply {
  address: string;
  node: string;
  world: string;
}

export interface WorldSaveRequest {
  state: unknown;
  version: number;
  world: string;
}

export interface WorldSaveReply {
  version: number;
}

export interface WorldStartRequest {
  allow?: (string | number)[] | null;
  key: string;
  params?: unknown;
  template: string;
}

export interface WorldStartReply {
  address: string;
  node: string;
  world: string;
}

export interface WorldStopRequest {
  world: string;
}

export type WorldStopReply = Record<string, never>;

export interface WorldUnregisterRequest {
  world: string;
}

export type WorldUnregisterReply = Record<string, never>;

export interface WorldUpdateRequest {
  address?: string | null;
  admit?: "all" | "ask" | "none" | null;
  allow?: (string | number)[] | null;
  capacity?: number | null;
  claim_by_player?: boolean | null;
  copy_of?: string | null;
  fallback?: string[] | null;
  link?: string | null;
  login?: boolean | null;
  meta?: unknown;
  replace?: boolean | null;
  transient?: boolean | null;
  world: string;
}

export type WorldUpdateReply = Record<string, never>;

export interface WtlRequestCourseEndPoint {
  x: number;
  y: number;
  z: number;
}

export interface WtlRequestCourseStartPoint {
  x: number;
  y: number;
  z: number;
}

export interface WtlRequestCourse {
  endPoint: WtlRequestCourseEndPoint;
  speed?: number;
  startPoint: WtlRequestCourseStartPoint;
  startTime: number;
}

export interface WtlRequest {
  course: WtlRequestCourse;
  facing?: number | string | null;
  player: string | number;
}

export type WtlReply = Record<string, never>;

export interface PlayerFindManyRequest {
  players: (string | number)[];
}

export interface PlayerFindManyReplyPlayers {
  name: string;
  node: string;
  player: string;
  world: string;
}

export interface PlayerFindManyReply {
  players: PlayerFindManyReplyPlayers[];
}

export interface ScheduleTaskRequest {
  at?: number | null;
  data?: unknown;
  every?: number | null;
  name: string;
  start?: number | null;
  until?: number | null;
  world: string;
}

export interface ScheduleTaskReply {
  due: number | null;
}

export interface CallEvent {
  call: number;
  data: unknown;
  from: "call";
  world: string;
}

export interface CourseEndEvent {
  channel: string;
  from: "course-end";
  player: string;
  seq: number;
  world: string;
}

export interface D3EventCoursePoints {
  x: number;
  y: number;
  z: number;
}

export interface D3EventCourse {
  points: D3EventCoursePoints[];
  speed: number;
  startTime: number;
}

export interface D3Event {
  channel: string;
  course: D3EventCourse;
  facing: number | null;
  from: "d3";
  name: string;
  player: string;
  seq: number;
  world: string;
}

export interface DrainCancelledEvent {
  from: "drain-cancelled";
  node: string;
}

export interface DrainingEvent {
  deadline?: number | null;
  from: "draining";
  node: string;
}

export interface EvictEvent {
  by_login: boolean;
  deadline?: number | null;
  epoch: number;
  from: "evict";
  player: string;
  reason: "kicked" | "superseded";
  world: string;
}

export interface GapEvent {
  channel: string;
  from: "gap";
  node: string;
  prefix?: string;
  seq: number;
}

export interface GiftEventItemsSlot {
  point: string;
  valence: number;
}

export interface GiftEventItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: GiftEventItemsSlot | null;
}

export interface GiftEvent {
  coins?: number;
  currencies?: Record<string, number>;
  data?: unknown;
  epoch: number;
  from: "gift";
  items?: GiftEventItems[];
  mail: number;
  offer?: number | null;
  order?: number | null;
  player: string;
  returned?: "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | null;
  sender: string | null;
  sent_at: number;
  to?: string | null;
  world: string;
}

export interface HandshakeEventPlayers {
  name: string;
  player: string;
}

export interface HandshakeEvent {
  data: unknown;
  from: "handshake";
  from_world: string | null;
  handoff: number;
  players: HandshakeEventPlayers[];
  world: string;
}

export interface LineLapsedEvent {
  from: "line-lapsed";
  players: string[];
  world: string;
}

export interface LineProgressEvent {
  from: "line-progress";
  players: string[];
  position: number;
  world: string;
}

export interface LineReadyEvent {
  deadline: number;
  from: "line-ready";
  players: string[];
  world: string;
}

export interface MailEventItemsSlot {
  point: string;
  valence: number;
}

export interface MailEventItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: MailEventItemsSlot | null;
}

export interface MailEvent {
  coins?: number;
  currencies?: Record<string, number>;
  data?: unknown;
  epoch: number;
  from: "mail";
  items?: MailEventItems[];
  mail: number;
  offer?: number | null;
  order?: number | null;
  player: string;
  returned?: "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | null;
  sender: string | null;
  sent_at: number;
  to?: string | null;
  world: string;
}

export interface MapPlaceEvent {
  channel: string;
  data: unknown;
  from: "map-place";
  kind: "object" | "creature" | null;
  map: string;
  seq: number;
  thing: string;
  x: number;
  y: number;
}

export interface MapRedrawnEvent {
  channel: string;
  from: "map-redrawn";
  map: string;
  seq: number;
}

export interface MapRegionEvent {
  channel: string;
  from: "map-region";
  height: number;
  map: string;
  seq: number;
  width: number;
  world: string;
  x: number;
  y: number;
}

export interface MapRemoveEvent {
  channel: string;
  data: unknown;
  from: "map-remove";
  kind: "object" | "creature" | null;
  map: string;
  seq: number;
  thing: string;
  x: number;
  y: number;
}

export interface MapSetEventCells {
  coin?: number | null;
  desc?: string | null;
  image?: string | null;
  item?: number | null;
  monster?: number | null;
  name?: string | null;
  player?: number | null;
  type?: number | null;
  x: number;
  y: number;
}

export interface MapSetEvent {
  cells: MapSetEventCells[];
  channel: string;
  from: "map-set";
  map: string;
  seq: number;
}

export interface MapTerrainEvent {
  channel: string;
  from: "map-terrain";
  map: string;
  seq: number;
  types: number[];
  width: number;
  x: number;
  y: number;
}

export interface MapUnregionEvent {
  channel: string;
  from: "map-unregion";
  map: string;
  seq: number;
  world: string;
}

export interface MatchFailedEvent {
  from: "match-failed";
  message: string;
  players: string[];
  queue: string;
  reason: "already-finished" | "already-matched" | "already-online" | "already-queued" | "already-started" | "bad-config" | "bad-credentials" | "bad-frame" | "bad-request" | "bad-ticket" | "banned" | "blocked" | "busy" | "cancelled" | "client-only" | "conflict" | "forbidden" | "frame-too-large" | "heartbeat-timeout" | "impassable" | "in-transit" | "muted" | "name-taken" | "no-catalogue" | "no-power" | "no-room" | "no-slot" | "no-such-item" | "no-such-mail" | "no-such-map" | "no-such-offer" | "no-such-player" | "no-such-queue" | "no-such-shop" | "no-such-template" | "no-such-version" | "no-such-world" | "no-vault" | "node-unreachable" | "not-allowed" | "not-enough-coins" | "not-enough-energy" | "not-for-sale" | "not-held" | "not-in-catalogue" | "not-online" | "not-queued" | "not-started" | "not-yours" | "over-limit" | "player-unreachable" | "refused" | "region-taken" | "replaced" | "sign-in-first" | "sign-in-timeout" | "slow-consumer" | "sold-out" | "start-failed" | "timeout" | "too-heavy" | "too-large" | "unknown-command" | "vault-unreachable" | "world-full" | "world-taken" | "world-unreachable";
}

export interface MatchFoundEvent {
  address: string;
  from: "match-found";
  node: string;
  players: string[];
  queue: string;
  world: string;
  yours: string[];
}

export interface MessageEvent {
  channel: string;
  data: unknown;
  from: "message";
  line?: number | null;
  seq: number;
}

export interface NodeDownEvent {
  channel: string;
  from: "node-down";
  node: string;
  seq: number;
}

export interface NodeUpEvent {
  channel: string;
  from: "node-up";
  node: string;
  seq: number;
}

export interface PlayerMovedEvent {
  channel: string;
  epoch: number;
  from: "player-moved";
  name: string;
  node: string;
  player: string;
  seq: number;
  world: string;
}

export interface PlayerOfflineEvent {
  channel: string;
  epoch: number;
  from: "player-offline";
  name: string;
  node: string;
  player: string;
  seq: number;
  world: string;
}

export interface PlayerOnlineEvent {
  channel: string;
  epoch: number;
  from: "player-online";
  name: string;
  node: string;
  player: string;
  seq: number;
  world: string;
}

export interface RecordEvent {
  channel: string;
  expires_at?: number | null;
  from: "record";
  key: string;
  prefix?: string;
  reason?: string | null;
  seq: number;
  value: unknown;
  version: number;
}

export interface SpeechEvent {
  channel: string;
  from: "speech";
  key: unknown;
  line?: number | null;
  name: string;
  player: string;
  seq: number;
  speech: string;
  vol: "shout" | "talk" | "whisper";
  world: string;
}

export interface TaskEvent {
  data: unknown;
  due: number;
  from: "task";
  missed?: number | null;
  name: string;
  task: number;
  world: string;
}

export interface TickEvent {
  channel: string;
  data: unknown;
  due: number;
  from: "tick";
  missed?: number | null;
  name: string;
  seq: number;
}

export interface TraceEvent {
  direction: "in" | "out";
  from: "trace";
  packet: unknown;
  world: string;
}

export interface VaultAwayEvent {
  from: "vault-away";
  node: string;
  saves_wait: boolean;
}

export interface VaultBackEvent {
  from: "vault-back";
  node: string;
}

export interface WallEvent {
  from: "wall";
  speech: string;
}

export interface WhisperEvent {
  from: "whisper";
  name: string;
  player: string;
  speech: string;
  to: string;
}

export interface WorldDownEvent {
  channel: string;
  from: "world-down";
  node: string;
  seq: number;
  world: string;
}

export interface WorldReplacedEvent {
  from: "world-replaced";
  world: string;
}

export interface WorldRestartingEvent {
  deadline: number;
  from: "world-restarting";
  world: string;
}

export interface WorldStoppingEvent {
  deadline: number;
  from: "world-stopping";
  world: string;
}

export interface WorldSupersededEvent {
  from: "world-superseded";
  world: string;
}

export interface WorldUpEvent {
  channel: string;
  from: "world-up";
  node: string;
  seq: number;
  world: string;
}

export interface WtlEventCourseEndPoint {
  x: number;
  y: number;
  z: number;
}

export interface WtlEventCourseStartPoint {
  x: number;
  y: number;
  z: number;
}

export interface WtlEventCourse {
  endPoint: WtlEventCourseEndPoint;
  speed: number;
  startPoint: WtlEventCourseStartPoint;
  startTime: number;
}

export interface WtlEvent {
  channel: string;
  course: WtlEventCourse;
  facing: number | null;
  from: "wtl";
  name: string;
  player: string;
  seq: number;
  world: string;
}

export interface FailureItemsSlot {
  point: string;
  valence: number;
}

export interface FailureItems {
  count?: number | null;
  data?: unknown;
  energy?: string | null;
  item: string;
  kind: string;
  slot?: FailureItemsSlot | null;
}

export interface FailureRecords {
  expires_at?: number | null;
  key: string;
  value: unknown;
  version: number;
}

export interface Failure {
  amount?: number;
  capacity?: number;
  coins?: number;
  container?: string;
  count?: number;
  currency?: string;
  draining?: boolean;
  energy?: string;
  error: "already-finished" | "already-matched" | "already-online" | "already-queued" | "already-started" | "bad-config" | "bad-credentials" | "bad-frame" | "bad-request" | "bad-ticket" | "banned" | "blocked" | "busy" | "cancelled" | "client-only" | "conflict" | "forbidden" | "frame-too-large" | "heartbeat-timeout" | "impassable" | "in-transit" | "muted" | "name-taken" | "no-catalogue" | "no-power" | "no-room" | "no-slot" | "no-such-item" | "no-such-mail" | "no-such-map" | "no-such-offer" | "no-such-player" | "no-such-queue" | "no-such-shop" | "no-such-template" | "no-such-version" | "no-such-world" | "no-vault" | "node-unreachable" | "not-allowed" | "not-enough-coins" | "not-enough-energy" | "not-for-sale" | "not-held" | "not-in-catalogue" | "not-online" | "not-queued" | "not-started" | "not-yours" | "over-limit" | "player-unreachable" | "refused" | "region-taken" | "replaced" | "sign-in-first" | "sign-in-timeout" | "slow-consumer" | "sold-out" | "start-failed" | "timeout" | "too-heavy" | "too-large" | "unknown-command" | "vault-unreachable" | "world-full" | "world-taken" | "world-unreachable";
  id?: string | number | null;
  items?: FailureItems[];
  limit?: string;
  login?: string | null;
  map?: string;
  message: string;
  player?: string;
  players?: string[];
  queue?: string;
  reason?: string | null;
  records?: FailureRecords[];
  retry_in?: number;
  saved_at?: number | null;
  state?: unknown;
  stopping?: boolean;
  tasks?: number[];
  things?: string[];
  until?: number | null;
  version?: number;
  waiting?: number;
  weight?: number;
  world?: string | null;
  x?: number;
  y?: number;
}

export type ErrorCode = Failure["error"];

export interface Commands {
  "audit": { request: AuditRequest; reply: AuditReply };
  "avatar-set": { request: AvatarSetRequest; reply: AvatarSetReply };
  "board-remove": { request: BoardRemoveRequest; reply: BoardRemoveReply };
  "channel-history": { request: ChannelHistoryRequest; reply: ChannelHistoryReply };
  "claim": { request: ClaimRequest; reply: ClaimReply };
  "coins-grant": { request: CoinsGrantRequest; reply: CoinsGrantReply };
  "coins-take": { request: CoinsTakeRequest; reply: CoinsTakeReply };
  "commit": { request: CommitRequest; reply: CommitReply };
  "container-get": { request: ContainerGetRequest; reply: ContainerGetReply };
  "d": { request: DRequest; reply: DReply };
  "d3": { request: D3Request; reply: D3Reply };
  "drain": { request: DrainRequest; reply: DrainReply };
  "end-event": { request: EndEventRequest; reply: EndEventReply };
  "handoff": { request: HandoffRequest; reply: HandoffReply };
  "handoff-party": { request: HandoffPartyRequest; reply: HandoffPartyReply };
  "handshake-answer": { request: HandshakeAnswerRequest; reply: HandshakeAnswerReply };
  "instance-list": { request: InstanceListRequest; reply: InstanceListReply };
  "instance-log": { request: InstanceLogRequest; reply: InstanceLogReply };
  "inventory": { request: InventoryRequest; reply: InventoryReply };
  "item-create": { request: ItemCreateRequest; reply: ItemCreateReply };
  "item-destroy": { request: ItemDestroyRequest; reply: ItemDestroyReply };
  "item-give": { request: ItemGiveRequest; reply: ItemGiveReply };
  "item-recharge": { request: ItemRechargeRequest; reply: ItemRechargeReply };
  "item-take-off": { request: ItemTakeOffRequest; reply: ItemTakeOffReply };
  "item-use": { request: ItemUseRequest; reply: ItemUseReply };
  "item-wear": { request: ItemWearRequest; reply: ItemWearReply };
  "ledger": { request: LedgerRequest; reply: LedgerReply };
  "line-join": { request: LineJoinRequest; reply: LineJoinReply };
  "line-leave": { request: LineLeaveRequest; reply: LineLeaveReply };
  "load": { request: LoadRequest; reply: LoadReply };
  "login": { request: LoginRequest; reply: LoginReply };
  "logout": { request: LogoutRequest; reply: LogoutReply };
  "mail-send": { request: MailSendRequest; reply: MailSendReply };
  "map-create": { request: MapCreateRequest; reply: MapCreateReply };
  "map-delete": { request: MapDeleteRequest; reply: MapDeleteReply };
  "map-export": { request: MapExportRequest; reply: MapExportReply };
  "map-import": { request: MapImportRequest; reply: MapImportReply };
  "map-info": { request: MapInfoRequest; reply: MapInfoReply };
  "map-list": { request: MapListRequest; reply: MapListReply };
  "map-locate": { request: MapLocateRequest; reply: MapLocateReply };
  "map-place": { request: MapPlaceRequest; reply: MapPlaceReply };
  "map-region": { request: MapRegionRequest; reply: MapRegionReply };
  "map-remove": { request: MapRemoveRequest; reply: MapRemoveReply };
  "map-set": { request: MapSetRequest; reply: MapSetReply };
  "map-terrain": { request: MapTerrainRequest; reply: MapTerrainReply };
  "map-unregion": { request: MapUnregionRequest; reply: MapUnregionReply };
  "map-view": { request: MapViewRequest; reply: MapViewReply };
  "match-cancel": { request: MatchCancelRequest; reply: MatchCancelReply };
  "match-join": { request: MatchJoinRequest; reply: MatchJoinReply };
  "mesh-status": { request: MeshStatusRequest; reply: MeshStatusReply };
  "offer-accept": { request: OfferAcceptRequest; reply: OfferAcceptReply };
  "offer-cancel": { request: OfferCancelRequest; reply: OfferCancelReply };
  "offer-create": { request: OfferCreateRequest; reply: OfferCreateReply };
  "offer-list": { request: OfferListRequest; reply: OfferListReply };
  "operator-log": { request: OperatorLogRequest; reply: OperatorLogReply };
  "peer-forget": { request: PeerForgetRequest; reply: PeerForgetReply };
  "ping": { request: PingRequest; reply: PingReply };
  "player-ban": { request: PlayerBanRequest; reply: PlayerBanReply };
  "player-belongings": { request: PlayerBelongingsRequest; reply: PlayerBelongingsReply };
  "player-delete": { request: PlayerDeleteRequest; reply: PlayerDeleteReply };
  "player-export": { request: PlayerExportRequest; reply: PlayerExportReply };
  "player-find": { request: PlayerFindRequest; reply: PlayerFindReply };
  "player-get": { request: PlayerGetRequest; reply: PlayerGetReply };
  "player-history": { request: PlayerHistoryRequest; reply: PlayerHistoryReply };
  "player-kick": { request: PlayerKickRequest; reply: PlayerKickReply };
  "player-list": { request: PlayerListRequest; reply: PlayerListReply };
  "player-lookup": { request: PlayerLookupRequest; reply: PlayerLookupReply };
  "player-mute": { request: PlayerMuteRequest; reply: PlayerMuteReply };
  "player-position": { request: PlayerPositionRequest; reply: PlayerPositionReply };
  "player-put": { request: PlayerPutRequest; reply: PlayerPutReply };
  "player-rollback": { request: PlayerRollbackRequest; reply: PlayerRollbackReply };
  "player-search": { request: PlayerSearchRequest; reply: PlayerSearchReply };
  "player-unban": { request: PlayerUnbanRequest; reply: PlayerUnbanReply };
  "player-unmute": { request: PlayerUnmuteRequest; reply: PlayerUnmuteReply };
  "publish": { request: PublishRequest; reply: PublishReply };
  "quarantine-list": { request: QuarantineListRequest; reply: QuarantineListReply };
  "record-get": { request: RecordGetRequest; reply: RecordGetReply };
  "record-list": { request: RecordListRequest; reply: RecordListReply };
  "record-unwatch": { request: RecordUnwatchRequest; reply: RecordUnwatchReply };
  "record-watch": { request: RecordWatchRequest; reply: RecordWatchReply };
  "reload": { request: ReloadRequest; reply: ReloadReply };
  "save": { request: SaveRequest; reply: SaveReply };
  "schedule": { request: ScheduleRequest; reply: ScheduleReply };
  "schedule-list": { request: ScheduleListRequest; reply: ScheduleListReply };
  "score-rank": { request: ScoreRankRequest; reply: ScoreRankReply };
  "score-remove": { request: ScoreRemoveRequest; reply: ScoreRemoveReply };
  "score-set": { request: ScoreSetRequest; reply: ScoreSetReply };
  "score-top": { request: ScoreTopRequest; reply: ScoreTopReply };
  "shared-export": { request: SharedExportRequest; reply: SharedExportReply };
  "shared-import": { request: SharedImportRequest; reply: SharedImportReply };
  "shared-list": { request: SharedListRequest; reply: SharedListReply };
  "shop-buy": { request: ShopBuyRequest; reply: ShopBuyReply };
  "shop-list": { request: ShopListRequest; reply: ShopListReply };
  "shop-sell": { request: ShopSellRequest; reply: ShopSellReply };
  "sign-in": { request: SignInRequest; reply: SignInReply };
  "speak": { request: SpeakRequest; reply: SpeakReply };
  "start-event": { request: StartEventRequest; reply: StartEventReply };
  "subscribe": { request: SubscribeRequest; reply: SubscribeReply };
  "template-restart": { request: TemplateRestartRequest; reply: TemplateRestartReply };
  "ticket-issue": { request: TicketIssueRequest; reply: TicketIssueReply };
  "trace": { request: TraceRequest; reply: TraceReply };
  "unschedule": { request: UnscheduleRequest; reply: UnscheduleReply };
  "unsubscribe": { request: UnsubscribeRequest; reply: UnsubscribeReply };
  "vault-adopt": { request: VaultAdoptRequest; reply: VaultAdoptReply };
  "world-answer": { request: WorldAnswerRequest; reply: WorldAnswerReply };
  "world-call": { request: WorldCallRequest; reply: WorldCallReply };
  "world-list": { request: WorldListRequest; reply: WorldListReply };
  "world-load": { request: WorldLoadRequest; reply: WorldLoadReply };
  "world-register": { request: WorldRegisterRequest; reply: WorldRegisterReply };
  "world-resolve": { request: WorldResolveRequest; reply: WorldResolveReply };
  "world-restart": { request: WorldRestartRequest; reply: WorldRestartReply };
  "world-save": { request: WorldSaveRequest; reply: WorldSaveReply };
  "world-start": { request: WorldStartRequest; reply: WorldStartReply };
  "world-stop": { request: WorldStopRequest; reply: WorldStopReply };
  "world-unregister": { request: WorldUnregisterRequest; reply: WorldUnregisterReply };
  "world-update": { request: WorldUpdateRequest; reply: WorldUpdateReply };
  "wtl": { request: WtlRequest; reply: WtlReply };
}

/** The second forms of commands. */
export interface Variants {
  "player-find": { request: PlayerFindManyRequest; reply: PlayerFindManyReply };
  "schedule": { request: ScheduleTaskRequest; reply: ScheduleTaskReply };
}

export interface Events {
  "call": CallEvent;
  "course-end": CourseEndEvent;
  "d3": D3Event;
  "drain-cancelled": DrainCancelledEvent;
  "draining": DrainingEvent;
  "evict": EvictEvent;
  "gap": GapEvent;
  "gift": GiftEvent;
  "handshake": HandshakeEvent;
  "line-lapsed": LineLapsedEvent;
  "line-progress": LineProgressEvent;
  "line-ready": LineReadyEvent;
  "mail": MailEvent;
  "map-place": MapPlaceEvent;
  "map-redrawn": MapRedrawnEvent;
  "map-region": MapRegionEvent;
  "map-remove": MapRemoveEvent;
  "map-set": MapSetEvent;
  "map-terrain": MapTerrainEvent;
  "map-unregion": MapUnregionEvent;
  "match-failed": MatchFailedEvent;
  "match-found": MatchFoundEvent;
  "message": MessageEvent;
  "node-down": NodeDownEvent;
  "node-up": NodeUpEvent;
  "player-moved": PlayerMovedEvent;
  "player-offline": PlayerOfflineEvent;
  "player-online": PlayerOnlineEvent;
  "record": RecordEvent;
  "speech": SpeechEvent;
  "task": TaskEvent;
  "tick": TickEvent;
  "trace": TraceEvent;
  "vault-away": VaultAwayEvent;
  "vault-back": VaultBackEvent;
  "wall": WallEvent;
  "whisper": WhisperEvent;
  "world-down": WorldDownEvent;
  "world-replaced": WorldReplacedEvent;
  "world-restarting": WorldRestartingEvent;
  "world-stopping": WorldStoppingEvent;
  "world-superseded": WorldSupersededEvent;
  "world-up": WorldUpEvent;
  "wtl": WtlEvent;
}

/** @internal The commands that wait for the disk only if they have an `op`. */
export const UNRECORDED: readonly string[] = ["handshake-answer", "publish", "speak", "world-answer", "world-call"];
