"""The fields of each request, reply and event.

Made by clients/generate.py from `zonemesh schema`. Do not edit.
"""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict


class AuditRequest(TypedDict):
    accept: NotRequired[bool | None]
    after: NotRequired[int | None]
    since: NotRequired[int | None]
    until: NotRequired[int | None]


class AuditReplyChecked(TypedDict):
    containers: int
    copies: int
    items: int
    offers: int
    players: int
    shops: int


class AuditReplyGainsReasons(TypedDict):
    amount: int
    reason: str


class AuditReplyGains(TypedDict):
    amount: int
    currency: str
    name: str | None
    player: str
    reasons: Sequence[AuditReplyGainsReasons]


class AuditReplyTotals(TypedDict):
    currency: str
    destroyed: int
    found: int
    made: int


class AuditReply(TypedDict):
    checked: AuditReplyChecked
    findings: Sequence[str]
    gains: Sequence[AuditReplyGains]
    next: int | None
    totals: Sequence[AuditReplyTotals]


class AvatarSetRequest(TypedDict):
    avatar: str
    epoch: int
    player: str | int


class AvatarSetReply(TypedDict):
    pass


class BoardRemoveRequest(TypedDict):
    board: str


class BoardRemoveReply(TypedDict):
    removed: bool


class ChannelHistoryRequest(TypedDict):
    before: NotRequired[int | None]
    channel: str
    limit: NotRequired[int | None]


class ChannelHistoryReply(TypedDict):
    events: Sequence[Any]
    next: int | None


class ClaimRequest(TypedDict):
    player: NotRequired[str | int | None]
    ticket: NotRequired[str | None]


class ClaimReplyInboxItemsSlot(TypedDict):
    point: str
    valence: int


class ClaimReplyInboxItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[ClaimReplyInboxItemsSlot | None]


class ClaimReplyInbox(TypedDict):
    coins: NotRequired[int]
    currencies: NotRequired[dict[str, int]]
    data: NotRequired[Any]
    items: NotRequired[Sequence[ClaimReplyInboxItems]]
    mail: int
    offer: NotRequired[int | None]
    order: NotRequired[int | None]
    returned: NotRequired[Literal["no-such-player"] | Literal["mailbox-full"] | Literal["cancelled"] | Literal["shop-full"] | Literal["sold-out"] | Literal["expired"] | Literal["no-such-shop"] | Literal["unsent"] | None]
    sender: str | None
    sent_at: int
    to: NotRequired[str | None]


class ClaimReply(TypedDict):
    data: Any
    epoch: int
    from_world: str | None
    inbox: Sequence[ClaimReplyInbox]
    name: str
    player: str
    state: Any
    world: str
    x: float | None
    y: float | None
    z: float | None


class CoinsGrantRequest(TypedDict):
    coins: int
    epoch: int
    player: str | int


class CoinsGrantReply(TypedDict):
    coins: int


class CoinsTakeRequest(TypedDict):
    coins: int
    epoch: int
    player: str | int


class CoinsTakeReply(TypedDict):
    coins: int


class CommitRequestMovesFrom(TypedDict):
    container: NotRequired[str | None]
    epoch: NotRequired[int | None]
    player: NotRequired[str | int | None]


class CommitRequestMovesTo(TypedDict):
    container: NotRequired[str | None]
    epoch: NotRequired[int | None]
    player: NotRequired[str | int | None]


CommitRequestMoves = TypedDict("CommitRequestMoves", {
    "amount": NotRequired[int | None],
    "coins": NotRequired[int | None],
    "count": NotRequired[int | None],
    "currency": NotRequired[str | None],
    "data": NotRequired[Any],
    "from": NotRequired[CommitRequestMovesFrom | None],
    "item": NotRequired[str | None],
    "kind": NotRequired[str | None],
    "to": NotRequired[CommitRequestMovesTo | None],
})


class CommitRequestPlayersSend(TypedDict):
    data: Any
    to: str | int


class CommitRequestPlayers(TypedDict):
    ack: NotRequired[Sequence[int]]
    epoch: int
    player: str | int
    send: NotRequired[Sequence[CommitRequestPlayersSend]]
    state: NotRequired[Any]
    x: NotRequired[float | None]
    y: NotRequired[float | None]
    z: NotRequired[float | None]


class CommitRequestRecords(TypedDict):
    check: NotRequired[bool | None]
    delete: NotRequired[bool | None]
    key: str
    ttl: NotRequired[int | None]
    value: NotRequired[Any]
    version: int


class CommitRequestScores(TypedDict):
    board: str
    keep: NotRequired[Literal["highest"] | Literal["lowest"] | Literal["latest"] | Literal["sum"] | None]
    player: str | int
    score: float


class CommitRequestThings(TypedDict):
    data: NotRequired[Any]
    kind: NotRequired[Literal["object"] | Literal["creature"] | None]
    map: str
    take: NotRequired[bool | None]
    thing: str | int
    x: NotRequired[int | None]
    y: NotRequired[int | None]


class CommitRequestWorld(TypedDict):
    state: Any
    version: int
    world: str


class CommitRequest(TypedDict):
    done: NotRequired[Sequence[int]]
    moves: NotRequired[Sequence[CommitRequestMoves]]
    players: NotRequired[Sequence[CommitRequestPlayers]]
    reason: NotRequired[str | None]
    records: NotRequired[Sequence[CommitRequestRecords]]
    scores: NotRequired[Sequence[CommitRequestScores]]
    things: NotRequired[Sequence[CommitRequestThings]]
    world: NotRequired[CommitRequestWorld | None]


class CommitReplyMovesItemsSlot(TypedDict):
    point: str
    valence: int


class CommitReplyMovesItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[CommitReplyMovesItemsSlot | None]


class CommitReplyMoves(TypedDict):
    items: Sequence[CommitReplyMovesItems]


class CommitReplyScores(TypedDict):
    rank: int
    score: float


class CommitReplyTaken(TypedDict):
    data: Any
    kind: Literal["object"] | Literal["creature"] | None
    map: str
    thing: str
    x: int
    y: int


class CommitReply(TypedDict):
    moves: NotRequired[Sequence[CommitReplyMoves]]
    scores: NotRequired[Sequence[CommitReplyScores]]
    taken: NotRequired[Sequence[CommitReplyTaken]]
    version: NotRequired[int | None]
    versions: dict[str, int]


class ContainerGetRequest(TypedDict):
    container: str


class ContainerGetReplyItemsSlot(TypedDict):
    point: str
    valence: int


class ContainerGetReplyItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[ContainerGetReplyItemsSlot | None]


class ContainerGetReply(TypedDict):
    coins: int
    currencies: dict[str, int]
    items: Sequence[ContainerGetReplyItems]
    version: int


class DRequest(TypedDict):
    d: str
    player: str | int


class DReply(TypedDict):
    pass


class D3RequestCoursePoints(TypedDict):
    x: float
    y: float
    z: float


class D3RequestCourse(TypedDict):
    points: Sequence[D3RequestCoursePoints]
    speed: NotRequired[float]
    startTime: float


class D3Request(TypedDict):
    course: D3RequestCourse
    facing: NotRequired[float | str | None]
    player: str | int


class D3Reply(TypedDict):
    pass


class DrainRequest(TypedDict):
    cancel: NotRequired[bool | None]
    deadline: NotRequired[int | None]


class DrainReply(TypedDict):
    journal: int
    players: int


class EndEventRequest(TypedDict):
    epoch: int
    moniker: str
    player: str | int
    reward: NotRequired[bool | None]


class EndEventReplyItemsSlot(TypedDict):
    point: str
    valence: int


class EndEventReplyItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[EndEventReplyItemsSlot | None]


class EndEventReply(TypedDict):
    coins: int
    currencies: NotRequired[dict[str, int]]
    items: Sequence[EndEventReplyItems]
    paid: int


class HandoffRequestSend(TypedDict):
    data: Any
    to: str | int


class HandoffRequest(TypedDict):
    ack: NotRequired[Sequence[int]]
    data: NotRequired[Any]
    epoch: int
    fallback: NotRequired[Sequence[str]]
    map: NotRequired[str | None]
    near: NotRequired[str | int | None]
    player: str | int
    send: NotRequired[Sequence[HandoffRequestSend]]
    state: NotRequired[Any]
    world: NotRequired[str | None]
    x: NotRequired[float | None]
    y: NotRequired[float | None]
    z: NotRequired[float | None]


class HandoffReply(TypedDict):
    address: str
    link: NotRequired[str | None]
    player: str
    ticket: str
    world: str


class HandoffPartyRequestPlayersSend(TypedDict):
    data: Any
    to: str | int


class HandoffPartyRequestPlayers(TypedDict):
    ack: NotRequired[Sequence[int]]
    epoch: int
    player: str | int
    send: NotRequired[Sequence[HandoffPartyRequestPlayersSend]]
    state: NotRequired[Any]
    x: NotRequired[float | None]
    y: NotRequired[float | None]
    z: NotRequired[float | None]


class HandoffPartyRequest(TypedDict):
    data: NotRequired[Any]
    fallback: NotRequired[Sequence[str]]
    map: NotRequired[str | None]
    near: NotRequired[str | int | None]
    players: Sequence[HandoffPartyRequestPlayers]
    world: NotRequired[str | None]


class HandoffPartyReplyPlayers(TypedDict):
    link: NotRequired[str | None]
    player: str
    ticket: str


class HandoffPartyReply(TypedDict):
    address: str
    players: Sequence[HandoffPartyReplyPlayers]
    world: str


class HandshakeAnswerRequest(TypedDict):
    accept: bool
    handoff: int
    reason: NotRequired[str | None]


class HandshakeAnswerReply(TypedDict):
    pass


class InstanceListRequest(TypedDict):
    node: NotRequired[str | None]
    template: NotRequired[str | None]


class InstanceListReplyInstances(TypedDict):
    node: str
    online: int
    pid: int
    port: int
    replaceable: bool
    started: int
    state: Literal["running"] | Literal["starting"] | Literal["warm"] | Literal["stopping"] | Literal["superseded"] | Literal["replaced"]
    template: str
    world: str


class InstanceListReply(TypedDict):
    instances: Sequence[InstanceListReplyInstances]


class InstanceLogRequest(TypedDict):
    lines: NotRequired[int | None]
    node: NotRequired[str | None]
    world: str


class InstanceLogReply(TypedDict):
    file: str
    node: str
    text: str


class InventoryRequest(TypedDict):
    player: str | int


class InventoryReplyEvents(TypedDict):
    moniker: str
    started: int


class InventoryReplyItemsSlot(TypedDict):
    point: str
    valence: int


class InventoryReplyItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[InventoryReplyItemsSlot | None]


class InventoryReply(TypedDict):
    avatar: str | None
    capacity: int
    coins: int
    currencies: NotRequired[dict[str, int]]
    events: Sequence[InventoryReplyEvents]
    finished: Sequence[str]
    items: Sequence[InventoryReplyItems]
    weight: int


class ItemCreateRequest(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    epoch: int
    kind: str
    player: str | int


class ItemCreateReplyItemsSlot(TypedDict):
    point: str
    valence: int


class ItemCreateReplyItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[ItemCreateReplyItemsSlot | None]


class ItemCreateReplySlot(TypedDict):
    point: str
    valence: int


class ItemCreateReply(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    items: NotRequired[Sequence[ItemCreateReplyItems]]
    kind: str
    slot: NotRequired[ItemCreateReplySlot | None]


class ItemDestroyRequest(TypedDict):
    count: NotRequired[int | None]
    epoch: int
    item: str
    player: str | int


class ItemDestroyReplySlot(TypedDict):
    point: str
    valence: int


class ItemDestroyReply(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[ItemDestroyReplySlot | None]


class ItemGiveRequest(TypedDict):
    amount: NotRequired[int | None]
    coins: NotRequired[int | None]
    count: NotRequired[int | None]
    currency: NotRequired[str | None]
    data: NotRequired[Any]
    epoch: int
    item: NotRequired[str | None]
    player: str | int
    to: str | int


class ItemGiveReply(TypedDict):
    coins: int


class ItemRechargeRequest(TypedDict):
    energy: NotRequired[str | float | None]
    epoch: int
    item: str
    player: str | int


class ItemRechargeReplySlot(TypedDict):
    point: str
    valence: int


class ItemRechargeReply(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[ItemRechargeReplySlot | None]


class ItemTakeOffRequest(TypedDict):
    epoch: int
    item: str
    player: str | int


class ItemTakeOffReplySlot(TypedDict):
    point: str
    valence: int


class ItemTakeOffReply(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[ItemTakeOffReplySlot | None]


class ItemUseRequest(TypedDict):
    energy: NotRequired[str | float | None]
    epoch: int
    item: str
    player: str | int


class ItemUseReplySlot(TypedDict):
    point: str
    valence: int


class ItemUseReply(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    power: str
    slot: NotRequired[ItemUseReplySlot | None]
    vanished: bool


class ItemWearRequest(TypedDict):
    epoch: int
    item: str
    player: str | int
    point: NotRequired[str | None]


class ItemWearReplySlot(TypedDict):
    point: str
    valence: int


class ItemWearReply(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[ItemWearReplySlot | None]


class LedgerRequest(TypedDict):
    before: NotRequired[int | None]
    container: NotRequired[str | None]
    item: NotRequired[str | None]
    limit: NotRequired[int | None]
    player: NotRequired[str | int | None]


class LedgerReplyEntriesFrom(TypedDict):
    container: NotRequired[str | None]
    deleted: NotRequired[bool | None]
    name: NotRequired[str | None]
    offer: NotRequired[int | None]
    player: NotRequired[str | None]
    shop: NotRequired[str | None]


class LedgerReplyEntriesTo(TypedDict):
    container: NotRequired[str | None]
    deleted: NotRequired[bool | None]
    name: NotRequired[str | None]
    offer: NotRequired[int | None]
    player: NotRequired[str | None]
    shop: NotRequired[str | None]


LedgerReplyEntries = TypedDict("LedgerReplyEntries", {
    "amount": NotRequired[int | None],
    "at": int,
    "count": NotRequired[int | None],
    "currency": NotRequired[str | None],
    "from": LedgerReplyEntriesFrom | None,
    "item": NotRequired[str | None],
    "kind": NotRequired[str | None],
    "number": int,
    "reason": str,
    "to": LedgerReplyEntriesTo | None,
    "world": str | None,
})


class LedgerReply(TypedDict):
    entries: Sequence[LedgerReplyEntries]
    next: int | None


class LineJoinRequestPlayers(TypedDict):
    epoch: NotRequired[int | None]
    player: str | int


class LineJoinRequest(TypedDict):
    players: Sequence[LineJoinRequestPlayers | str | int]
    priority: NotRequired[int | None]
    world: str


class LineJoinReply(TypedDict):
    position: int


class LineLeaveRequestPlayers(TypedDict):
    epoch: NotRequired[int | None]
    player: str | int


class LineLeaveRequest(TypedDict):
    players: Sequence[LineLeaveRequestPlayers | str | int]


class LineLeaveReply(TypedDict):
    pass


class LoadRequest(TypedDict):
    player: str | int


class LoadReplyInboxItemsSlot(TypedDict):
    point: str
    valence: int


class LoadReplyInboxItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[LoadReplyInboxItemsSlot | None]


class LoadReplyInbox(TypedDict):
    coins: NotRequired[int]
    currencies: NotRequired[dict[str, int]]
    data: NotRequired[Any]
    items: NotRequired[Sequence[LoadReplyInboxItems]]
    mail: int
    offer: NotRequired[int | None]
    order: NotRequired[int | None]
    returned: NotRequired[Literal["no-such-player"] | Literal["mailbox-full"] | Literal["cancelled"] | Literal["shop-full"] | Literal["sold-out"] | Literal["expired"] | Literal["no-such-shop"] | Literal["unsent"] | None]
    sender: str | None
    sent_at: int
    to: NotRequired[str | None]


class LoadReplyLast(TypedDict):
    world: str
    x: float | None
    y: float | None
    z: float | None


class LoadReply(TypedDict):
    epoch: int
    fallback: NotRequired[Sequence[str]]
    inbox: Sequence[LoadReplyInbox]
    last: LoadReplyLast | None
    name: str
    player: str
    recovered: bool
    state: Any
    world: str


class LoginRequest(TypedDict):
    force: NotRequired[bool | None]
    kick: NotRequired[bool | None]
    name: NotRequired[str | None]
    operator: NotRequired[bool | None]
    player: str | int
    take_name: NotRequired[bool | None]
    world: NotRequired[str | None]


class LoginReplyInboxItemsSlot(TypedDict):
    point: str
    valence: int


class LoginReplyInboxItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[LoginReplyInboxItemsSlot | None]


class LoginReplyInbox(TypedDict):
    coins: NotRequired[int]
    currencies: NotRequired[dict[str, int]]
    data: NotRequired[Any]
    items: NotRequired[Sequence[LoginReplyInboxItems]]
    mail: int
    offer: NotRequired[int | None]
    order: NotRequired[int | None]
    returned: NotRequired[Literal["no-such-player"] | Literal["mailbox-full"] | Literal["cancelled"] | Literal["shop-full"] | Literal["sold-out"] | Literal["expired"] | Literal["no-such-shop"] | Literal["unsent"] | None]
    sender: str | None
    sent_at: int
    to: NotRequired[str | None]


class LoginReplyLast(TypedDict):
    world: str
    x: float | None
    y: float | None
    z: float | None


class LoginReply(TypedDict):
    epoch: int
    fallback: NotRequired[Sequence[str]]
    inbox: Sequence[LoginReplyInbox]
    last: LoginReplyLast | None
    name: str
    player: str
    recovered: bool
    state: Any
    world: str


class LogoutRequestSend(TypedDict):
    data: Any
    to: str | int


class LogoutRequest(TypedDict):
    ack: NotRequired[Sequence[int]]
    epoch: int
    player: str | int
    send: NotRequired[Sequence[LogoutRequestSend]]
    state: NotRequired[Any]
    x: NotRequired[float | None]
    y: NotRequired[float | None]
    z: NotRequired[float | None]


class LogoutReply(TypedDict):
    pass


class MailSendRequestGive(TypedDict):
    amount: NotRequired[int | None]
    coins: NotRequired[int | None]
    count: NotRequired[int | None]
    currency: NotRequired[str | None]
    data: NotRequired[Any]
    item: NotRequired[str | None]
    kind: NotRequired[str | None]


class MailSendRequest(TypedDict):
    data: NotRequired[Any]
    give: NotRequired[Sequence[MailSendRequestGive]]
    player: str | int
    reason: NotRequired[str | None]


class MailSendReply(TypedDict):
    pass


class MapCreateRequestDefault(TypedDict):
    coin: NotRequired[float | None]
    desc: NotRequired[str | None]
    image: NotRequired[str | None]
    item: NotRequired[float | None]
    monster: NotRequired[int | None]
    name: NotRequired[str | None]
    player: NotRequired[int | None]
    type: NotRequired[int | None]


class MapCreateRequestTypes(TypedDict):
    coin: NotRequired[float | None]
    desc: NotRequired[str | None]
    image: NotRequired[str | None]
    item: NotRequired[float | None]
    monster: NotRequired[int | None]
    name: NotRequired[str | None]
    npc: NotRequired[str | None]
    player: NotRequired[int | None]
    type: NotRequired[int | None]


class MapCreateRequest(TypedDict):
    cell_size: NotRequired[float | None]
    default: NotRequired[MapCreateRequestDefault | None]
    ground: NotRequired[Literal["xy"] | Literal["xz"] | None]
    map: str
    types: NotRequired[Sequence[MapCreateRequestTypes] | None]


class MapCreateReply(TypedDict):
    created: bool


class MapDeleteRequest(TypedDict):
    map: str


class MapDeleteReply(TypedDict):
    pass


class MapExportRequestAfter(TypedDict):
    x: int
    y: int


class MapExportRequest(TypedDict):
    after: NotRequired[MapExportRequestAfter | None]
    map: str


class MapExportReplyNext(TypedDict):
    x: int
    y: int


class MapExportReplySuperCellsCellsPalette(TypedDict):
    coin: NotRequired[float | None]
    desc: NotRequired[str | None]
    image: NotRequired[str | None]
    item: NotRequired[float | None]
    monster: NotRequired[int | None]
    name: NotRequired[str | None]
    player: NotRequired[int | None]
    type: NotRequired[int | None]


class MapExportReplySuperCellsCells(TypedDict):
    palette: Sequence[MapExportReplySuperCellsCellsPalette]
    rows: Sequence[str]


class MapExportReplySuperCellsCorner(TypedDict):
    x: int
    y: int


class MapExportReplySuperCells(TypedDict):
    cells: MapExportReplySuperCellsCells
    corner: MapExportReplySuperCellsCorner


class MapExportReply(TypedDict):
    next: MapExportReplyNext | None
    super_cells: Sequence[MapExportReplySuperCells]


class MapImportRequestCommit(TypedDict):
    replace_cells: NotRequired[bool]
    replace_things: NotRequired[bool]


class MapImportRequestSuperCellsCellsPalette(TypedDict):
    coin: NotRequired[float | None]
    desc: NotRequired[str | None]
    image: NotRequired[str | None]
    item: NotRequired[float | None]
    monster: NotRequired[int | None]
    name: NotRequired[str | None]
    player: NotRequired[int | None]
    type: NotRequired[int | None]


class MapImportRequestSuperCellsCells(TypedDict):
    palette: Sequence[MapImportRequestSuperCellsCellsPalette]
    rows: Sequence[str]


class MapImportRequestSuperCellsCorner(TypedDict):
    x: int
    y: int


class MapImportRequestSuperCells(TypedDict):
    cells: MapImportRequestSuperCellsCells
    corner: MapImportRequestSuperCellsCorner


class MapImportRequestThings(TypedDict):
    data: NotRequired[Any]
    kind: NotRequired[Literal["object"] | Literal["creature"]]
    thing: str | int
    x: int
    y: int


MapImportRequest = TypedDict("MapImportRequest", {
    "commit": NotRequired[MapImportRequestCommit | None],
    "import": NotRequired[int | None],
    "map": str,
    "super_cells": NotRequired[Sequence[MapImportRequestSuperCells]],
    "things": NotRequired[Sequence[MapImportRequestThings]],
})


MapImportReply = TypedDict("MapImportReply", {
    "import": int,
    "new_types": Sequence[int],
})


class MapInfoRequest(TypedDict):
    map: str


class MapInfoReplyDefault(TypedDict):
    coin: NotRequired[float | None]
    desc: NotRequired[str | None]
    image: NotRequired[str | None]
    item: NotRequired[float | None]
    monster: NotRequired[int | None]
    name: NotRequired[str | None]
    player: NotRequired[int | None]
    type: NotRequired[int | None]


class MapInfoReplyRegions(TypedDict):
    height: int
    width: int
    world: str
    x: int
    y: int


class MapInfoReplyTypes(TypedDict):
    coin: NotRequired[float | None]
    desc: NotRequired[str | None]
    image: NotRequired[str | None]
    item: NotRequired[float | None]
    monster: NotRequired[int | None]
    name: NotRequired[str | None]
    npc: NotRequired[str | None]
    player: NotRequired[int | None]
    type: NotRequired[int | None]


class MapInfoReply(TypedDict):
    cell_size: float
    colors: Sequence[str]
    default: MapInfoReplyDefault
    ground: Literal["xy"] | Literal["xz"]
    map: str
    regions: Sequence[MapInfoReplyRegions]
    types: Sequence[MapInfoReplyTypes]


class MapListRequest(TypedDict):
    pass


class MapListReply(TypedDict):
    maps: Sequence[str]


class MapLocateRequest(TypedDict):
    map: str


class MapLocateReplyCell(TypedDict):
    x: int
    y: int


class MapLocateReply(TypedDict):
    cell: MapLocateReplyCell | None


class MapPlaceRequest(TypedDict):
    data: NotRequired[Any]
    kind: NotRequired[Literal["object"] | Literal["creature"] | None]
    map: str
    thing: str | int
    x: int
    y: int


class MapPlaceReply(TypedDict):
    pass


class MapRegionRequest(TypedDict):
    height: int
    map: str
    width: int
    world: str
    x: int
    y: int


class MapRegionReply(TypedDict):
    pass


class MapRemoveRequest(TypedDict):
    data: NotRequired[Any]
    kind: NotRequired[Literal["object"] | Literal["creature"] | None]
    map: str
    thing: str | int
    x: NotRequired[int | None]
    y: NotRequired[int | None]


class MapRemoveReply(TypedDict):
    removed: bool


class MapSetRequestCells(TypedDict):
    coin: NotRequired[float | None]
    desc: NotRequired[str | None]
    image: NotRequired[str | None]
    item: NotRequired[float | None]
    monster: NotRequired[int | None]
    name: NotRequired[str | None]
    player: NotRequired[int | None]
    type: NotRequired[int | None]
    x: int
    y: int


class MapSetRequest(TypedDict):
    cells: Sequence[MapSetRequestCells]
    map: str


class MapSetReply(TypedDict):
    pass


class MapTerrainRequest(TypedDict):
    map: str
    types: Sequence[int]
    width: int
    x: int
    y: int


class MapTerrainReply(TypedDict):
    pass


class MapUnregionRequest(TypedDict):
    map: str
    world: str


class MapUnregionReply(TypedDict):
    pass


class MapViewRequest(TypedDict):
    map: str
    radius: NotRequired[int | None]
    x: int
    y: int


class MapViewReplyCells(TypedDict):
    coin: float
    desc: str
    image: str
    item: float
    monster: int
    name: str
    npc: NotRequired[str | None]
    player: int
    type: int
    x: int
    y: int


class MapViewReplyThings(TypedDict):
    data: Any
    kind: Literal["object"] | Literal["creature"]
    thing: str
    x: int
    y: int


class MapViewReply(TypedDict):
    cells: Sequence[Sequence[MapViewReplyCells]]
    stale: NotRequired[bool]
    things: Sequence[MapViewReplyThings]


class MatchCancelRequest(TypedDict):
    player: str | int
    queue: str


class MatchCancelReply(TypedDict):
    players: Sequence[str]


class MatchJoinRequest(TypedDict):
    players: Sequence[str | int]
    queue: str
    rating: NotRequired[float | None]


class MatchJoinReply(TypedDict):
    pass


class MeshStatusRequest(TypedDict):
    pass


class MeshStatusReplyFailures(TypedDict):
    count: int
    error: str
    limit: NotRequired[str | None]


class MeshStatusReplyLines(TypedDict):
    waiting: int
    world: str


class MeshStatusReplyNodes(TypedDict):
    catalogue_differs: bool
    draining: bool
    name: str
    peers_differ: bool
    reason: NotRequired[str | None]
    received_bytes: int
    route: Literal["self"] | Literal["direct"] | Literal["relayed"] | Literal["down"]
    rtt_ms: NotRequired[float | None]
    sent_bytes: int
    vault_differs: bool
    version: NotRequired[str | None]
    via: NotRequired[str | None]


class MeshStatusReplyQueues(TypedDict):
    node: str
    polling: int
    queue: str
    starting: int
    template: str
    waiting: int


class MeshStatusReplyTemplates(TypedDict):
    instances: int
    max: int
    name: str
    problem: NotRequired[str | None]
    replaced: int
    warm: int


class MeshStatusReplyVaultCopies(TypedDict):
    behind: Sequence[str]
    mirror: NotRequired[str | None]
    seats: int
    to_spare: int
    voters: Sequence[str]


class MeshStatusReply(TypedDict):
    attention: Sequence[str]
    counters: dict[str, int]
    disk_free_bytes: NotRequired[int | None]
    failures: Sequence[MeshStatusReplyFailures]
    instances: int
    journal: int
    lines: Sequence[MeshStatusReplyLines]
    node: str
    nodes: Sequence[MeshStatusReplyNodes]
    on_one_disk: bool
    players: int
    quarantined: int | None
    queues: Sequence[MeshStatusReplyQueues]
    scheduled: int | None
    seats: int
    stranded: bool
    templates: Sequence[MeshStatusReplyTemplates]
    upgrading: bool
    vault: str | None
    vault_copies: NotRequired[MeshStatusReplyVaultCopies | None]
    vault_host: NotRequired[str | None]
    vault_problem: NotRequired[str | None]


class OfferAcceptRequest(TypedDict):
    epoch: int
    offer: int
    player: str | int


class OfferAcceptReplyGotItemsSlot(TypedDict):
    point: str
    valence: int


class OfferAcceptReplyGotItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[OfferAcceptReplyGotItemsSlot | None]


class OfferAcceptReplyGot(TypedDict):
    coins: int
    currencies: dict[str, int]
    items: Sequence[OfferAcceptReplyGotItems]


class OfferAcceptReply(TypedDict):
    got: OfferAcceptReplyGot


class OfferCancelRequest(TypedDict):
    epoch: int
    offer: int
    player: str | int


class OfferCancelReply(TypedDict):
    mailed: bool


class OfferCreateRequestGive(TypedDict):
    amount: NotRequired[int | None]
    coins: NotRequired[int | None]
    count: NotRequired[int | None]
    currency: NotRequired[str | None]
    data: NotRequired[Any]
    item: NotRequired[str | None]
    kind: NotRequired[str | None]


class OfferCreateRequestWant(TypedDict):
    amount: NotRequired[int | None]
    coins: NotRequired[int | None]
    count: NotRequired[int | None]
    currency: NotRequired[str | None]
    data: NotRequired[Any]
    item: NotRequired[str | None]
    kind: NotRequired[str | None]


class OfferCreateRequest(TypedDict):
    epoch: int
    give: Sequence[OfferCreateRequestGive]
    market: NotRequired[str | None]
    player: str | int
    to: NotRequired[str | int | None]
    ttl: int
    want: Sequence[OfferCreateRequestWant]


class OfferCreateReply(TypedDict):
    expires_at: int
    offer: int


class OfferListRequest(TypedDict):
    after: NotRequired[str | None]
    kind: NotRequired[str | None]
    limit: NotRequired[int | None]
    market: NotRequired[str | None]
    player: NotRequired[str | int | None]
    to: NotRequired[str | int | None]


class OfferListReplyOffersGive(TypedDict):
    amount: NotRequired[int | None]
    coins: NotRequired[int | None]
    count: NotRequired[int | None]
    currency: NotRequired[str | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: NotRequired[str | None]
    kind: NotRequired[str | None]


class OfferListReplyOffersWant(TypedDict):
    amount: NotRequired[int | None]
    coins: NotRequired[int | None]
    count: NotRequired[int | None]
    currency: NotRequired[str | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: NotRequired[str | None]
    kind: NotRequired[str | None]


class OfferListReplyOffers(TypedDict):
    expires_at: int
    fee_percent: int
    give: Sequence[OfferListReplyOffersGive]
    kind: str
    market: NotRequired[str | None]
    name: str
    offer: int
    player: str
    price: int
    to: NotRequired[str | None]
    want: Sequence[OfferListReplyOffersWant]


class OfferListReply(TypedDict):
    next: str | None
    offers: Sequence[OfferListReplyOffers]


class OperatorLogRequest(TypedDict):
    before: NotRequired[int | None]
    limit: NotRequired[int | None]
    player: NotRequired[str | int | None]


class OperatorLogReplyActions(TypedDict):
    at: int
    command: str
    d: Any
    node: str
    number: int
    player: str | None


class OperatorLogReply(TypedDict):
    actions: Sequence[OperatorLogReplyActions]
    next: int | None


class PeerForgetRequest(TypedDict):
    dry_run: NotRequired[bool | None]
    node: str


class PeerForgetReplyPlayers(TypedDict):
    name: str
    player: str
    saved_at: int


class PeerForgetReply(TypedDict):
    copy_changed_at: int | None
    count: int
    players: Sequence[PeerForgetReplyPlayers]
    recovered: bool


class PingRequest(TypedDict):
    pass


class PingReply(TypedDict):
    time: int


class PlayerBanRequest(TypedDict):
    player: str | int
    reason: str
    until: NotRequired[int | None]


class PlayerBanReply(TypedDict):
    pass


class PlayerBelongingsRequest(TypedDict):
    name: NotRequired[str | None]
    player: NotRequired[str | int | None]


class PlayerBelongingsReplyBan(TypedDict):
    reason: str
    until: int | None


class PlayerBelongingsReplyInboxItemsSlot(TypedDict):
    point: str
    valence: int


class PlayerBelongingsReplyInboxItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[PlayerBelongingsReplyInboxItemsSlot | None]


class PlayerBelongingsReplyInbox(TypedDict):
    coins: NotRequired[int]
    currencies: NotRequired[dict[str, int]]
    data: NotRequired[Any]
    items: NotRequired[Sequence[PlayerBelongingsReplyInboxItems]]
    mail: int
    offer: NotRequired[int | None]
    order: NotRequired[int | None]
    returned: NotRequired[Literal["no-such-player"] | Literal["mailbox-full"] | Literal["cancelled"] | Literal["shop-full"] | Literal["sold-out"] | Literal["expired"] | Literal["no-such-shop"] | Literal["unsent"] | None]
    sender: str | None
    sent_at: int
    to: NotRequired[str | None]


class PlayerBelongingsReplyInventoryEvents(TypedDict):
    moniker: str
    started: int


class PlayerBelongingsReplyInventoryItemsSlot(TypedDict):
    point: str
    valence: int


class PlayerBelongingsReplyInventoryItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[PlayerBelongingsReplyInventoryItemsSlot | None]


class PlayerBelongingsReplyInventory(TypedDict):
    avatar: str | None
    coins: int
    currencies: NotRequired[dict[str, int]]
    events: Sequence[PlayerBelongingsReplyInventoryEvents]
    finished: Sequence[str]
    items: Sequence[PlayerBelongingsReplyInventoryItems]


class PlayerBelongingsReplyMute(TypedDict):
    reason: str
    until: int | None


class PlayerBelongingsReply(TypedDict):
    ban: PlayerBelongingsReplyBan | None
    inbox: Sequence[PlayerBelongingsReplyInbox]
    inventory: PlayerBelongingsReplyInventory
    mute: PlayerBelongingsReplyMute | None


class PlayerDeleteRequest(TypedDict):
    player: str | int


class PlayerDeleteReply(TypedDict):
    pass


class PlayerExportRequest(TypedDict):
    after: NotRequired[str | int | None]
    limit: NotRequired[int | None]


class PlayerExportReplyPlayersInboxItemsSlot(TypedDict):
    point: str
    valence: int


class PlayerExportReplyPlayersInboxItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[PlayerExportReplyPlayersInboxItemsSlot | None]


class PlayerExportReplyPlayersInbox(TypedDict):
    coins: NotRequired[int]
    currencies: NotRequired[dict[str, int]]
    data: NotRequired[Any]
    items: NotRequired[Sequence[PlayerExportReplyPlayersInboxItems]]
    mail: int
    offer: NotRequired[int | None]
    order: NotRequired[int | None]
    returned: NotRequired[Literal["no-such-player"] | Literal["mailbox-full"] | Literal["cancelled"] | Literal["shop-full"] | Literal["sold-out"] | Literal["expired"] | Literal["no-such-shop"] | Literal["unsent"] | None]
    sender: str | None
    sent_at: int
    to: NotRequired[str | None]


class PlayerExportReplyPlayersInventoryEvents(TypedDict):
    moniker: str
    started: int


class PlayerExportReplyPlayersInventoryItemsSlot(TypedDict):
    point: str
    valence: int


class PlayerExportReplyPlayersInventoryItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[PlayerExportReplyPlayersInventoryItemsSlot | None]


class PlayerExportReplyPlayersInventory(TypedDict):
    avatar: str | None
    coins: int
    currencies: NotRequired[dict[str, int]]
    events: Sequence[PlayerExportReplyPlayersInventoryEvents]
    finished: Sequence[str]
    items: Sequence[PlayerExportReplyPlayersInventoryItems]


class PlayerExportReplyPlayersLast(TypedDict):
    world: str
    x: float | None
    y: float | None
    z: float | None


class PlayerExportReplyPlayers(TypedDict):
    epoch: int
    inbox: Sequence[PlayerExportReplyPlayersInbox]
    inventory: PlayerExportReplyPlayersInventory
    last: PlayerExportReplyPlayersLast | None
    name: str
    player: str
    resting: bool
    saved_at: int
    state: Any


class PlayerExportReply(TypedDict):
    next: str | None
    players: Sequence[PlayerExportReplyPlayers]
    total: NotRequired[int | None]


class PlayerFindRequest(TypedDict):
    name: NotRequired[str | None]
    player: NotRequired[str | int | None]


class PlayerFindReply(TypedDict):
    name: str
    node: str
    player: str
    world: str


class PlayerGetRequest(TypedDict):
    at: NotRequired[int | None]
    epoch: NotRequired[int | None]
    name: NotRequired[str | None]
    player: NotRequired[str | int | None]


class PlayerGetReplyInboxItemsSlot(TypedDict):
    point: str
    valence: int


class PlayerGetReplyInboxItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[PlayerGetReplyInboxItemsSlot | None]


class PlayerGetReplyInbox(TypedDict):
    coins: NotRequired[int]
    currencies: NotRequired[dict[str, int]]
    data: NotRequired[Any]
    items: NotRequired[Sequence[PlayerGetReplyInboxItems]]
    mail: int
    offer: NotRequired[int | None]
    order: NotRequired[int | None]
    returned: NotRequired[Literal["no-such-player"] | Literal["mailbox-full"] | Literal["cancelled"] | Literal["shop-full"] | Literal["sold-out"] | Literal["expired"] | Literal["no-such-shop"] | Literal["unsent"] | None]
    sender: str | None
    sent_at: int
    to: NotRequired[str | None]


class PlayerGetReplyInventoryEvents(TypedDict):
    moniker: str
    started: int


class PlayerGetReplyInventoryItemsSlot(TypedDict):
    point: str
    valence: int


class PlayerGetReplyInventoryItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[PlayerGetReplyInventoryItemsSlot | None]


class PlayerGetReplyInventory(TypedDict):
    avatar: str | None
    coins: int
    currencies: NotRequired[dict[str, int]]
    events: Sequence[PlayerGetReplyInventoryEvents]
    finished: Sequence[str]
    items: Sequence[PlayerGetReplyInventoryItems]


class PlayerGetReplyLast(TypedDict):
    world: str
    x: float | None
    y: float | None
    z: float | None


class PlayerGetReply(TypedDict):
    epoch: int
    inbox: Sequence[PlayerGetReplyInbox]
    inventory: PlayerGetReplyInventory
    last: PlayerGetReplyLast | None
    name: str
    player: str
    resting: bool
    saved_at: int
    state: Any


class PlayerHistoryRequest(TypedDict):
    name: NotRequired[str | None]
    player: NotRequired[str | int | None]


class PlayerHistoryReplyVersions(TypedDict):
    at: int
    cause: Literal["login"] | Literal["save"] | Literal["logout"] | Literal["put"] | Literal["rollback"] | Literal["quarantined"]
    epoch: int
    world: str | None


class PlayerHistoryReply(TypedDict):
    name: str
    player: str
    versions: Sequence[PlayerHistoryReplyVersions]


class PlayerKickRequest(TypedDict):
    name: NotRequired[str | None]
    player: NotRequired[str | int | None]


class PlayerKickReply(TypedDict):
    text: str


class PlayerListRequest(TypedDict):
    after: NotRequired[str | int | None]
    limit: NotRequired[int | None]
    world: NotRequired[str | None]


class PlayerListReplyPlayers(TypedDict):
    name: str
    node: str
    player: str
    world: str


class PlayerListReply(TypedDict):
    next: str | None
    players: Sequence[PlayerListReplyPlayers]


class PlayerLookupRequest(TypedDict):
    name: NotRequired[str | None]
    player: NotRequired[str | int | None]


class PlayerLookupReplyLast(TypedDict):
    world: str
    x: float | None
    y: float | None
    z: float | None


class PlayerLookupReply(TypedDict):
    last: PlayerLookupReplyLast | None
    name: str
    online: bool
    player: str
    seen_at: int | None


class PlayerMuteRequest(TypedDict):
    player: str | int
    reason: str
    until: NotRequired[int | None]


class PlayerMuteReply(TypedDict):
    pass


class PlayerPositionRequest(TypedDict):
    at: NotRequired[float | None]
    player: str | int


class PlayerPositionReplyCourse1EndPoint(TypedDict):
    x: float
    y: float
    z: float


class PlayerPositionReplyCourse1StartPoint(TypedDict):
    x: float
    y: float
    z: float


class PlayerPositionReplyCourse1(TypedDict):
    endPoint: PlayerPositionReplyCourse1EndPoint
    speed: float
    startPoint: PlayerPositionReplyCourse1StartPoint
    startTime: float


class PlayerPositionReplyCourse2Points(TypedDict):
    x: float
    y: float
    z: float


class PlayerPositionReplyCourse2(TypedDict):
    points: Sequence[PlayerPositionReplyCourse2Points]
    speed: float
    startTime: float


class PlayerPositionReply(TypedDict):
    at: float
    course: PlayerPositionReplyCourse1 | PlayerPositionReplyCourse2 | None
    facing: float | None
    player: str
    world: str
    x: float | None
    y: float | None
    z: float | None


class PlayerPutRequestInboxItemsSlot(TypedDict):
    point: str
    valence: int


class PlayerPutRequestInboxItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | float | None]
    item: str
    kind: str
    slot: NotRequired[PlayerPutRequestInboxItemsSlot | None]


class PlayerPutRequestInbox(TypedDict):
    coins: NotRequired[int]
    currencies: NotRequired[dict[str, int]]
    data: NotRequired[Any]
    items: NotRequired[Sequence[PlayerPutRequestInboxItems]]
    mail: NotRequired[int]
    offer: NotRequired[int | None]
    order: NotRequired[int | None]
    returned: NotRequired[Literal["no-such-player"] | Literal["mailbox-full"] | Literal["cancelled"] | Literal["shop-full"] | Literal["sold-out"] | Literal["expired"] | Literal["no-such-shop"] | Literal["unsent"] | None]
    sender: NotRequired[str | int | None]
    sent_at: NotRequired[int]
    to: NotRequired[str | int | None]


class PlayerPutRequestInventoryEvents(TypedDict):
    moniker: str
    started: int


class PlayerPutRequestInventoryItemsSlot(TypedDict):
    point: str
    valence: int


class PlayerPutRequestInventoryItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | float | None]
    item: str
    kind: str
    slot: NotRequired[PlayerPutRequestInventoryItemsSlot | None]


class PlayerPutRequestInventory(TypedDict):
    avatar: NotRequired[str | None]
    coins: NotRequired[int]
    currencies: NotRequired[dict[str, int]]
    events: NotRequired[Sequence[PlayerPutRequestInventoryEvents]]
    finished: NotRequired[Sequence[str]]
    items: NotRequired[Sequence[PlayerPutRequestInventoryItems]]


class PlayerPutRequestLast(TypedDict):
    world: str
    x: NotRequired[float | None]
    y: NotRequired[float | None]
    z: NotRequired[float | None]


class PlayerPutRequest(TypedDict):
    inbox: NotRequired[Sequence[PlayerPutRequestInbox] | None]
    inventory: NotRequired[PlayerPutRequestInventory | None]
    last: NotRequired[PlayerPutRequestLast | None]
    name: NotRequired[str | None]
    player: str | int
    state: NotRequired[Any]


class PlayerPutReplyElsewhereFrom(TypedDict):
    container: NotRequired[str | None]
    deleted: NotRequired[bool | None]
    name: NotRequired[str | None]
    offer: NotRequired[int | None]
    player: NotRequired[str | None]
    shop: NotRequired[str | None]


class PlayerPutReplyElsewhereTo(TypedDict):
    container: NotRequired[str | None]
    deleted: NotRequired[bool | None]
    name: NotRequired[str | None]
    offer: NotRequired[int | None]
    player: NotRequired[str | None]
    shop: NotRequired[str | None]


PlayerPutReplyElsewhere = TypedDict("PlayerPutReplyElsewhere", {
    "amount": NotRequired[int | None],
    "count": NotRequired[int | None],
    "currency": NotRequired[str | None],
    "from": PlayerPutReplyElsewhereFrom | None,
    "item": NotRequired[str | None],
    "kind": NotRequired[str | None],
    "to": PlayerPutReplyElsewhereTo | None,
})


class PlayerPutReply(TypedDict):
    elsewhere: Sequence[PlayerPutReplyElsewhere]


class PlayerRollbackRequest(TypedDict):
    at: int
    dry_run: NotRequired[bool | None]
    player: str | int


class PlayerRollbackReplyChangesFrom(TypedDict):
    container: NotRequired[str | None]
    deleted: NotRequired[bool | None]
    name: NotRequired[str | None]
    offer: NotRequired[int | None]
    player: NotRequired[str | None]
    shop: NotRequired[str | None]


class PlayerRollbackReplyChangesTo(TypedDict):
    container: NotRequired[str | None]
    deleted: NotRequired[bool | None]
    name: NotRequired[str | None]
    offer: NotRequired[int | None]
    player: NotRequired[str | None]
    shop: NotRequired[str | None]


PlayerRollbackReplyChanges = TypedDict("PlayerRollbackReplyChanges", {
    "amount": NotRequired[int | None],
    "count": NotRequired[int | None],
    "currency": NotRequired[str | None],
    "from": PlayerRollbackReplyChangesFrom | None,
    "item": NotRequired[str | None],
    "kind": NotRequired[str | None],
    "to": PlayerRollbackReplyChangesTo | None,
})


class PlayerRollbackReplyElsewhereFrom(TypedDict):
    container: NotRequired[str | None]
    deleted: NotRequired[bool | None]
    name: NotRequired[str | None]
    offer: NotRequired[int | None]
    player: NotRequired[str | None]
    shop: NotRequired[str | None]


class PlayerRollbackReplyElsewhereTo(TypedDict):
    container: NotRequired[str | None]
    deleted: NotRequired[bool | None]
    name: NotRequired[str | None]
    offer: NotRequired[int | None]
    player: NotRequired[str | None]
    shop: NotRequired[str | None]


PlayerRollbackReplyElsewhere = TypedDict("PlayerRollbackReplyElsewhere", {
    "amount": NotRequired[int | None],
    "count": NotRequired[int | None],
    "currency": NotRequired[str | None],
    "from": PlayerRollbackReplyElsewhereFrom | None,
    "item": NotRequired[str | None],
    "kind": NotRequired[str | None],
    "to": PlayerRollbackReplyElsewhereTo | None,
})


class PlayerRollbackReplyLostFrom(TypedDict):
    container: NotRequired[str | None]
    deleted: NotRequired[bool | None]
    name: NotRequired[str | None]
    offer: NotRequired[int | None]
    player: NotRequired[str | None]
    shop: NotRequired[str | None]


class PlayerRollbackReplyLostTo(TypedDict):
    container: NotRequired[str | None]
    deleted: NotRequired[bool | None]
    name: NotRequired[str | None]
    offer: NotRequired[int | None]
    player: NotRequired[str | None]
    shop: NotRequired[str | None]


PlayerRollbackReplyLost = TypedDict("PlayerRollbackReplyLost", {
    "amount": NotRequired[int | None],
    "count": NotRequired[int | None],
    "currency": NotRequired[str | None],
    "from": PlayerRollbackReplyLostFrom | None,
    "item": NotRequired[str | None],
    "kind": NotRequired[str | None],
    "to": PlayerRollbackReplyLostTo | None,
})


class PlayerRollbackReply(TypedDict):
    at: int
    changes: Sequence[PlayerRollbackReplyChanges]
    elsewhere: Sequence[PlayerRollbackReplyElsewhere]
    lost: Sequence[PlayerRollbackReplyLost]


class PlayerSearchRequest(TypedDict):
    after: NotRequired[str | None]
    limit: NotRequired[int | None]
    text: str


class PlayerSearchReplyPlayers(TypedDict):
    name: str
    online: bool
    player: str


class PlayerSearchReply(TypedDict):
    next: str | None
    players: Sequence[PlayerSearchReplyPlayers]


class PlayerUnbanRequest(TypedDict):
    player: str | int


class PlayerUnbanReply(TypedDict):
    pass


class PlayerUnmuteRequest(TypedDict):
    player: str | int


class PlayerUnmuteReply(TypedDict):
    pass


class PublishRequest(TypedDict):
    channel: str
    data: Any
    keep: NotRequired[bool | None]


class PublishReply(TypedDict):
    pass


class QuarantineListRequest(TypedDict):
    after: NotRequired[str | int | None]
    limit: NotRequired[int | None]


class QuarantineListReplyRecords(TypedDict):
    epoch: int
    name: str
    player: str
    saved_at: int
    since: int


class QuarantineListReply(TypedDict):
    next: str | None
    records: Sequence[QuarantineListReplyRecords]


class RecordGetRequest(TypedDict):
    keys: Sequence[str]


class RecordGetReplyRecords(TypedDict):
    expires_at: NotRequired[int | None]
    key: str
    value: Any
    version: int


class RecordGetReply(TypedDict):
    records: Sequence[RecordGetReplyRecords]


class RecordListRequest(TypedDict):
    after: NotRequired[str | None]
    limit: NotRequired[int | None]
    prefix: str


class RecordListReplyRecords(TypedDict):
    expires_at: NotRequired[int | None]
    key: str
    value: Any
    version: int


class RecordListReply(TypedDict):
    next: str | None
    records: Sequence[RecordListReplyRecords]


class RecordUnwatchRequest(TypedDict):
    prefix: str


class RecordUnwatchReply(TypedDict):
    pass


class RecordWatchRequest(TypedDict):
    after: NotRequired[int | None]
    prefix: str


class RecordWatchReply(TypedDict):
    seq: int


class ReloadRequest(TypedDict):
    pass


class ReloadReply(TypedDict):
    changes: Sequence[str]
    needs_restart: Sequence[str]


class SaveRequestPlayersSend(TypedDict):
    data: Any
    to: str | int


class SaveRequestPlayers(TypedDict):
    ack: NotRequired[Sequence[int]]
    epoch: int
    player: str | int
    send: NotRequired[Sequence[SaveRequestPlayersSend]]
    state: NotRequired[Any]
    x: NotRequired[float | None]
    y: NotRequired[float | None]
    z: NotRequired[float | None]


class SaveRequest(TypedDict):
    players: Sequence[SaveRequestPlayers]


class SaveReply(TypedDict):
    pass


class ScheduleRequest(TypedDict):
    at: NotRequired[int | None]
    channel: str
    data: NotRequired[Any]
    every: NotRequired[int | None]
    name: str
    start: NotRequired[int | None]
    until: NotRequired[int | None]


class ScheduleReply(TypedDict):
    due: int | None


class ScheduleListRequest(TypedDict):
    after: NotRequired[str | None]
    limit: NotRequired[int | None]


class ScheduleListReplySchedules1(TypedDict):
    channel: NotRequired[str]
    data: Any
    due: int
    name: str
    task: NotRequired[int | None]
    world: NotRequired[str | None]
    at: int


class ScheduleListReplySchedules2(TypedDict):
    channel: NotRequired[str]
    data: Any
    due: int
    name: str
    task: NotRequired[int | None]
    world: NotRequired[str | None]
    every: int
    start: NotRequired[int | None]
    until: NotRequired[int | None]


class ScheduleListReply(TypedDict):
    next: str | None
    schedules: Sequence[ScheduleListReplySchedules1 | ScheduleListReplySchedules2]


class ScoreRankRequest(TypedDict):
    around: NotRequired[int | None]
    board: str
    player: str | int


class ScoreRankReplyScores(TypedDict):
    name: str | None
    player: str
    rank: int
    score: float


class ScoreRankReply(TypedDict):
    count: int
    rank: int | None
    score: float | None
    scores: Sequence[ScoreRankReplyScores]


class ScoreRemoveRequest(TypedDict):
    board: str
    player: str | int


class ScoreRemoveReply(TypedDict):
    removed: bool


class ScoreSetRequest(TypedDict):
    board: str
    keep: NotRequired[Literal["highest"] | Literal["lowest"] | Literal["latest"] | Literal["sum"] | None]
    player: str | int
    score: float


class ScoreSetReply(TypedDict):
    rank: int
    score: float


class ScoreTopRequest(TypedDict):
    after: NotRequired[int | None]
    board: str
    limit: NotRequired[int | None]


class ScoreTopReplyScores(TypedDict):
    name: str | None
    player: str
    rank: int
    score: float


class ScoreTopReply(TypedDict):
    count: int
    next: int | None
    scores: Sequence[ScoreTopReplyScores]


class SharedExportRequest(TypedDict):
    after: NotRequired[str | None]


class SharedExportReply(TypedDict):
    entries: Sequence[Any]
    next: str | None


class SharedImportRequest(TypedDict):
    entries: Sequence[Any]


class SharedImportReply(TypedDict):
    count: int
    elsewhere: int
    ended: int
    expired: int


class SharedListRequest(TypedDict):
    after: NotRequired[str | None]
    of: Literal["boards"] | Literal["markets"]


class SharedListReply(TypedDict):
    names: Sequence[str]
    next: str | None


class ShopBuyRequest(TypedDict):
    count: NotRequired[int | None]
    epoch: int
    item: NotRequired[str | None]
    kind: str
    map: NotRequired[str | None]
    player: str | int
    shop: NotRequired[str | None]
    x: NotRequired[int | None]
    y: NotRequired[int | None]


class ShopBuyReplySlot(TypedDict):
    point: str
    valence: int


class ShopBuyReply(TypedDict):
    coins: int
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: NotRequired[str]
    kind: NotRequired[str]
    order: int
    pending: bool
    price: int
    slot: NotRequired[ShopBuyReplySlot | None]


class ShopListRequest(TypedDict):
    after: NotRequired[str | None]
    limit: NotRequired[int | None]
    map: NotRequired[str | None]
    shop: NotRequired[str | None]
    x: NotRequired[int | None]
    y: NotRequired[int | None]


class ShopListReplyItemsSlot(TypedDict):
    point: str
    valence: int


class ShopListReplyItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    price: int | None
    slot: NotRequired[ShopListReplyItemsSlot | None]
    standing: NotRequired[bool]


class ShopListReply(TypedDict):
    items: Sequence[ShopListReplyItems]
    next: str | None


class ShopSellRequest(TypedDict):
    count: NotRequired[int | None]
    epoch: int
    item: str
    map: NotRequired[str | None]
    player: str | int
    shop: NotRequired[str | None]
    x: NotRequired[int | None]
    y: NotRequired[int | None]


class ShopSellReplySlot(TypedDict):
    point: str
    valence: int


class ShopSellReply(TypedDict):
    coins: int
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: NotRequired[str]
    kind: NotRequired[str]
    order: int
    pending: bool
    price: int
    slot: NotRequired[ShopSellReplySlot | None]


class SignInRequest(TypedDict):
    heartbeat: NotRequired[int | None]
    role: Literal["zone"] | Literal["operator"]
    run_id: NotRequired[str | None]
    texts: NotRequired[bool | None]
    token: str


class SignInReplyTimeouts(TypedDict):
    handshake: int
    recall: int
    resume: int
    ticket: int


class SignInReply(TypedDict):
    node: str
    protocol: int
    time: int
    timeouts: SignInReplyTimeouts
    version: str


class SpeakRequest(TypedDict):
    channel: NotRequired[str | None]
    keep: NotRequired[bool | None]
    key: NotRequired[Any]
    plain: NotRequired[bool | None]
    player: str | int
    speech: str
    vol: NotRequired[Literal["shout"] | Literal["talk"] | Literal["whisper"] | None]


class SpeakReply(TypedDict):
    text: NotRequired[str | None]


class StartEventRequest(TypedDict):
    epoch: int
    moniker: str
    player: str | int


class StartEventReply(TypedDict):
    moniker: str
    started: int


class SubscribeRequest(TypedDict):
    after: NotRequired[int | None]
    channel: str


class SubscribeReply(TypedDict):
    seq: int


TemplateRestartRequest = TypedDict("TemplateRestartRequest", {
    "deadline": int,
    "except": NotRequired[Sequence[str]],
    "node": NotRequired[str | None],
    "template": str,
})


class TemplateRestartReply(TypedDict):
    stopped: int
    warned: int


class TicketIssueRequest(TypedDict):
    data: NotRequired[Any]
    fallback: NotRequired[Sequence[str]]
    map: NotRequired[str | None]
    name: NotRequired[str | None]
    near: NotRequired[str | int | None]
    player: str | int
    world: NotRequired[str | None]
    x: NotRequired[float | None]
    y: NotRequired[float | None]
    z: NotRequired[float | None]


class TicketIssueReply(TypedDict):
    address: str
    link: NotRequired[str | None]
    player: str
    ticket: str
    world: str


class TraceRequest(TypedDict):
    world: str


class TraceReply(TypedDict):
    pass


class UnscheduleRequest(TypedDict):
    name: str


class UnscheduleReply(TypedDict):
    removed: bool


class UnsubscribeRequest(TypedDict):
    channel: str


class UnsubscribeReply(TypedDict):
    pass


class VaultAdoptRequest(TypedDict):
    dry_run: NotRequired[bool | None]
    go_back: NotRequired[bool | None]


class VaultAdoptReply(TypedDict):
    changed: bool
    replaces: str | None
    store: str


class WorldAnswerRequest(TypedDict):
    call: int
    data: Any


class WorldAnswerReply(TypedDict):
    pass


class WorldCallRequest(TypedDict):
    data: Any
    world: str


class WorldCallReply(TypedDict):
    data: Any


class WorldListRequest(TypedDict):
    after: NotRequired[str | None]
    limit: NotRequired[int | None]


class WorldListReplyWorlds(TypedDict):
    address: str
    capacity: int | None
    copy_of: NotRequired[str | None]
    meta: Any
    node: str
    online: int
    world: str


class WorldListReply(TypedDict):
    next: str | None
    worlds: Sequence[WorldListReplyWorlds]


class WorldLoadRequest(TypedDict):
    world: str


class WorldLoadReply(TypedDict):
    state: Any
    version: int


class WorldRegisterRequest(TypedDict):
    address: NotRequired[str | None]
    admit: NotRequired[Literal["all"] | Literal["ask"] | Literal["none"] | None]
    allow: NotRequired[Sequence[str | int] | None]
    capacity: NotRequired[int | None]
    claim_by_player: NotRequired[bool | None]
    copy_of: NotRequired[str | None]
    fallback: NotRequired[Sequence[str] | None]
    link: NotRequired[str | None]
    login: NotRequired[bool | None]
    meta: NotRequired[Any]
    replace: NotRequired[bool | None]
    transient: NotRequired[bool | None]
    world: str


class WorldRegisterReplyPlayers(TypedDict):
    epoch: int
    player: str


class WorldRegisterReply(TypedDict):
    players: Sequence[WorldRegisterReplyPlayers]


class WorldResolveRequest(TypedDict):
    start: NotRequired[bool | None]
    world: str


class WorldResolveReply(TypedDict):
    address: str
    capacity: int | None
    copy_of: NotRequired[str | None]
    meta: Any
    node: str
    online: int
    world: str


class WorldRestartRequest(TypedDict):
    deadline: int
    world: str


class WorldRestartReply(TypedDict):
    address: str
    node: str
    world: str


class WorldSaveRequest(TypedDict):
    state: Any
    version: int
    world: str


class WorldSaveReply(TypedDict):
    version: int


class WorldStartRequest(TypedDict):
    allow: NotRequired[Sequence[str | int] | None]
    key: str
    params: NotRequired[Any]
    template: str


class WorldStartReply(TypedDict):
    address: str
    node: str
    world: str


class WorldStopRequest(TypedDict):
    world: str


class WorldStopReply(TypedDict):
    pass


class WorldUnregisterRequest(TypedDict):
    world: str


class WorldUnregisterReply(TypedDict):
    pass


class WorldUpdateRequest(TypedDict):
    address: NotRequired[str | None]
    admit: NotRequired[Literal["all"] | Literal["ask"] | Literal["none"] | None]
    allow: NotRequired[Sequence[str | int] | None]
    capacity: NotRequired[int | None]
    claim_by_player: NotRequired[bool | None]
    copy_of: NotRequired[str | None]
    fallback: NotRequired[Sequence[str] | None]
    link: NotRequired[str | None]
    login: NotRequired[bool | None]
    meta: NotRequired[Any]
    replace: NotRequired[bool | None]
    transient: NotRequired[bool | None]
    world: str


class WorldUpdateReply(TypedDict):
    pass


class WtlRequestCourseEndPoint(TypedDict):
    x: float
    y: float
    z: float


class WtlRequestCourseStartPoint(TypedDict):
    x: float
    y: float
    z: float


class WtlRequestCourse(TypedDict):
    endPoint: WtlRequestCourseEndPoint
    speed: NotRequired[float]
    startPoint: WtlRequestCourseStartPoint
    startTime: float


class WtlRequest(TypedDict):
    course: WtlRequestCourse
    facing: NotRequired[float | str | None]
    player: str | int


class WtlReply(TypedDict):
    pass


class PlayerFindManyRequest(TypedDict):
    players: Sequence[str | int]


class PlayerFindManyReplyPlayers(TypedDict):
    name: str
    node: str
    player: str
    world: str


class PlayerFindManyReply(TypedDict):
    players: Sequence[PlayerFindManyReplyPlayers]


class ScheduleTaskRequest(TypedDict):
    at: NotRequired[int | None]
    data: NotRequired[Any]
    every: NotRequired[int | None]
    name: str
    start: NotRequired[int | None]
    until: NotRequired[int | None]
    world: str


class ScheduleTaskReply(TypedDict):
    due: int | None


CallEvent = TypedDict("CallEvent", {
    "call": int,
    "data": Any,
    "from": Literal["call"],
    "world": str,
})


CourseEndEvent = TypedDict("CourseEndEvent", {
    "channel": str,
    "from": Literal["course-end"],
    "player": str,
    "seq": int,
    "world": str,
})


class D3EventCoursePoints(TypedDict):
    x: float
    y: float
    z: float


class D3EventCourse(TypedDict):
    points: Sequence[D3EventCoursePoints]
    speed: float
    startTime: float


D3Event = TypedDict("D3Event", {
    "channel": str,
    "course": D3EventCourse,
    "facing": float | None,
    "from": Literal["d3"],
    "name": str,
    "player": str,
    "seq": int,
    "world": str,
})


DrainCancelledEvent = TypedDict("DrainCancelledEvent", {
    "from": Literal["drain-cancelled"],
    "node": str,
})


DrainingEvent = TypedDict("DrainingEvent", {
    "deadline": NotRequired[int | None],
    "from": Literal["draining"],
    "node": str,
})


EvictEvent = TypedDict("EvictEvent", {
    "by_login": bool,
    "deadline": NotRequired[int | None],
    "epoch": int,
    "from": Literal["evict"],
    "player": str,
    "reason": Literal["kicked"] | Literal["superseded"],
    "world": str,
})


GapEvent = TypedDict("GapEvent", {
    "channel": str,
    "from": Literal["gap"],
    "node": str,
    "prefix": NotRequired[str],
    "seq": int,
})


class GiftEventItemsSlot(TypedDict):
    point: str
    valence: int


class GiftEventItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[GiftEventItemsSlot | None]


GiftEvent = TypedDict("GiftEvent", {
    "coins": NotRequired[int],
    "currencies": NotRequired[dict[str, int]],
    "data": NotRequired[Any],
    "epoch": int,
    "from": Literal["gift"],
    "items": NotRequired[Sequence[GiftEventItems]],
    "mail": int,
    "offer": NotRequired[int | None],
    "order": NotRequired[int | None],
    "player": str,
    "returned": NotRequired[Literal["no-such-player"] | Literal["mailbox-full"] | Literal["cancelled"] | Literal["shop-full"] | Literal["sold-out"] | Literal["expired"] | Literal["no-such-shop"] | Literal["unsent"] | None],
    "sender": str | None,
    "sent_at": int,
    "to": NotRequired[str | None],
    "world": str,
})


class HandshakeEventPlayers(TypedDict):
    name: str
    player: str


HandshakeEvent = TypedDict("HandshakeEvent", {
    "data": Any,
    "from": Literal["handshake"],
    "from_world": str | None,
    "handoff": int,
    "players": Sequence[HandshakeEventPlayers],
    "world": str,
})


LineLapsedEvent = TypedDict("LineLapsedEvent", {
    "from": Literal["line-lapsed"],
    "players": Sequence[str],
    "world": str,
})


LineProgressEvent = TypedDict("LineProgressEvent", {
    "from": Literal["line-progress"],
    "players": Sequence[str],
    "position": int,
    "world": str,
})


LineReadyEvent = TypedDict("LineReadyEvent", {
    "deadline": int,
    "from": Literal["line-ready"],
    "players": Sequence[str],
    "world": str,
})


class MailEventItemsSlot(TypedDict):
    point: str
    valence: int


class MailEventItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[MailEventItemsSlot | None]


MailEvent = TypedDict("MailEvent", {
    "coins": NotRequired[int],
    "currencies": NotRequired[dict[str, int]],
    "data": NotRequired[Any],
    "epoch": int,
    "from": Literal["mail"],
    "items": NotRequired[Sequence[MailEventItems]],
    "mail": int,
    "offer": NotRequired[int | None],
    "order": NotRequired[int | None],
    "player": str,
    "returned": NotRequired[Literal["no-such-player"] | Literal["mailbox-full"] | Literal["cancelled"] | Literal["shop-full"] | Literal["sold-out"] | Literal["expired"] | Literal["no-such-shop"] | Literal["unsent"] | None],
    "sender": str | None,
    "sent_at": int,
    "to": NotRequired[str | None],
    "world": str,
})


MapPlaceEvent = TypedDict("MapPlaceEvent", {
    "channel": str,
    "data": Any,
    "from": Literal["map-place"],
    "kind": Literal["object"] | Literal["creature"] | None,
    "map": str,
    "seq": int,
    "thing": str,
    "x": int,
    "y": int,
})


MapRedrawnEvent = TypedDict("MapRedrawnEvent", {
    "channel": str,
    "from": Literal["map-redrawn"],
    "map": str,
    "seq": int,
})


MapRegionEvent = TypedDict("MapRegionEvent", {
    "channel": str,
    "from": Literal["map-region"],
    "height": int,
    "map": str,
    "seq": int,
    "width": int,
    "world": str,
    "x": int,
    "y": int,
})


MapRemoveEvent = TypedDict("MapRemoveEvent", {
    "channel": str,
    "data": Any,
    "from": Literal["map-remove"],
    "kind": Literal["object"] | Literal["creature"] | None,
    "map": str,
    "seq": int,
    "thing": str,
    "x": int,
    "y": int,
})


class MapSetEventCells(TypedDict):
    coin: NotRequired[float | None]
    desc: NotRequired[str | None]
    image: NotRequired[str | None]
    item: NotRequired[float | None]
    monster: NotRequired[int | None]
    name: NotRequired[str | None]
    player: NotRequired[int | None]
    type: NotRequired[int | None]
    x: int
    y: int


MapSetEvent = TypedDict("MapSetEvent", {
    "cells": Sequence[MapSetEventCells],
    "channel": str,
    "from": Literal["map-set"],
    "map": str,
    "seq": int,
})


MapTerrainEvent = TypedDict("MapTerrainEvent", {
    "channel": str,
    "from": Literal["map-terrain"],
    "map": str,
    "seq": int,
    "types": Sequence[int],
    "width": int,
    "x": int,
    "y": int,
})


MapUnregionEvent = TypedDict("MapUnregionEvent", {
    "channel": str,
    "from": Literal["map-unregion"],
    "map": str,
    "seq": int,
    "world": str,
})


MatchFailedEvent = TypedDict("MatchFailedEvent", {
    "from": Literal["match-failed"],
    "message": str,
    "players": Sequence[str],
    "queue": str,
    "reason": Literal["already-finished"] | Literal["already-matched"] | Literal["already-online"] | Literal["already-queued"] | Literal["already-started"] | Literal["bad-config"] | Literal["bad-credentials"] | Literal["bad-frame"] | Literal["bad-request"] | Literal["bad-ticket"] | Literal["banned"] | Literal["blocked"] | Literal["busy"] | Literal["cancelled"] | Literal["client-only"] | Literal["conflict"] | Literal["forbidden"] | Literal["frame-too-large"] | Literal["heartbeat-timeout"] | Literal["impassable"] | Literal["in-transit"] | Literal["muted"] | Literal["name-taken"] | Literal["no-catalogue"] | Literal["no-power"] | Literal["no-room"] | Literal["no-slot"] | Literal["no-such-item"] | Literal["no-such-mail"] | Literal["no-such-map"] | Literal["no-such-offer"] | Literal["no-such-player"] | Literal["no-such-queue"] | Literal["no-such-shop"] | Literal["no-such-template"] | Literal["no-such-version"] | Literal["no-such-world"] | Literal["no-vault"] | Literal["node-unreachable"] | Literal["not-allowed"] | Literal["not-enough-coins"] | Literal["not-enough-energy"] | Literal["not-for-sale"] | Literal["not-held"] | Literal["not-in-catalogue"] | Literal["not-online"] | Literal["not-queued"] | Literal["not-started"] | Literal["not-yours"] | Literal["over-limit"] | Literal["player-unreachable"] | Literal["refused"] | Literal["region-taken"] | Literal["replaced"] | Literal["sign-in-first"] | Literal["sign-in-timeout"] | Literal["slow-consumer"] | Literal["sold-out"] | Literal["start-failed"] | Literal["timeout"] | Literal["too-heavy"] | Literal["too-large"] | Literal["unknown-command"] | Literal["vault-unreachable"] | Literal["world-full"] | Literal["world-taken"] | Literal["world-unreachable"],
})


MatchFoundEvent = TypedDict("MatchFoundEvent", {
    "address": str,
    "from": Literal["match-found"],
    "node": str,
    "players": Sequence[str],
    "queue": str,
    "world": str,
    "yours": Sequence[str],
})


MessageEvent = TypedDict("MessageEvent", {
    "channel": str,
    "data": Any,
    "from": Literal["message"],
    "line": NotRequired[int | None],
    "seq": int,
})


NodeDownEvent = TypedDict("NodeDownEvent", {
    "channel": str,
    "from": Literal["node-down"],
    "node": str,
    "seq": int,
})


NodeUpEvent = TypedDict("NodeUpEvent", {
    "channel": str,
    "from": Literal["node-up"],
    "node": str,
    "seq": int,
})


PlayerMovedEvent = TypedDict("PlayerMovedEvent", {
    "channel": str,
    "epoch": int,
    "from": Literal["player-moved"],
    "name": str,
    "node": str,
    "player": str,
    "seq": int,
    "world": str,
})


PlayerOfflineEvent = TypedDict("PlayerOfflineEvent", {
    "channel": str,
    "epoch": int,
    "from": Literal["player-offline"],
    "name": str,
    "node": str,
    "player": str,
    "seq": int,
    "world": str,
})


PlayerOnlineEvent = TypedDict("PlayerOnlineEvent", {
    "channel": str,
    "epoch": int,
    "from": Literal["player-online"],
    "name": str,
    "node": str,
    "player": str,
    "seq": int,
    "world": str,
})


RecordEvent = TypedDict("RecordEvent", {
    "channel": str,
    "expires_at": NotRequired[int | None],
    "from": Literal["record"],
    "key": str,
    "prefix": NotRequired[str],
    "reason": NotRequired[str | None],
    "seq": int,
    "value": Any,
    "version": int,
})


SpeechEvent = TypedDict("SpeechEvent", {
    "channel": str,
    "from": Literal["speech"],
    "key": Any,
    "line": NotRequired[int | None],
    "name": str,
    "player": str,
    "seq": int,
    "speech": str,
    "vol": Literal["shout"] | Literal["talk"] | Literal["whisper"],
    "world": str,
})


TaskEvent = TypedDict("TaskEvent", {
    "data": Any,
    "due": int,
    "from": Literal["task"],
    "missed": NotRequired[int | None],
    "name": str,
    "task": int,
    "world": str,
})


TickEvent = TypedDict("TickEvent", {
    "channel": str,
    "data": Any,
    "due": int,
    "from": Literal["tick"],
    "missed": NotRequired[int | None],
    "name": str,
    "seq": int,
})


TraceEvent = TypedDict("TraceEvent", {
    "direction": Literal["in"] | Literal["out"],
    "from": Literal["trace"],
    "packet": Any,
    "world": str,
})


VaultAwayEvent = TypedDict("VaultAwayEvent", {
    "from": Literal["vault-away"],
    "node": str,
    "saves_wait": bool,
})


VaultBackEvent = TypedDict("VaultBackEvent", {
    "from": Literal["vault-back"],
    "node": str,
})


WallEvent = TypedDict("WallEvent", {
    "from": Literal["wall"],
    "speech": str,
})


WhisperEvent = TypedDict("WhisperEvent", {
    "from": Literal["whisper"],
    "name": str,
    "player": str,
    "speech": str,
    "to": str,
})


WorldDownEvent = TypedDict("WorldDownEvent", {
    "channel": str,
    "from": Literal["world-down"],
    "node": str,
    "seq": int,
    "world": str,
})


WorldReplacedEvent = TypedDict("WorldReplacedEvent", {
    "from": Literal["world-replaced"],
    "world": str,
})


WorldRestartingEvent = TypedDict("WorldRestartingEvent", {
    "deadline": int,
    "from": Literal["world-restarting"],
    "world": str,
})


WorldStoppingEvent = TypedDict("WorldStoppingEvent", {
    "deadline": int,
    "from": Literal["world-stopping"],
    "world": str,
})


WorldSupersededEvent = TypedDict("WorldSupersededEvent", {
    "from": Literal["world-superseded"],
    "world": str,
})


WorldUpEvent = TypedDict("WorldUpEvent", {
    "channel": str,
    "from": Literal["world-up"],
    "node": str,
    "seq": int,
    "world": str,
})


class WtlEventCourseEndPoint(TypedDict):
    x: float
    y: float
    z: float


class WtlEventCourseStartPoint(TypedDict):
    x: float
    y: float
    z: float


class WtlEventCourse(TypedDict):
    endPoint: WtlEventCourseEndPoint
    speed: float
    startPoint: WtlEventCourseStartPoint
    startTime: float


WtlEvent = TypedDict("WtlEvent", {
    "channel": str,
    "course": WtlEventCourse,
    "facing": float | None,
    "from": Literal["wtl"],
    "name": str,
    "player": str,
    "seq": int,
    "world": str,
})


class FailureItemsSlot(TypedDict):
    point: str
    valence: int


class FailureItems(TypedDict):
    count: NotRequired[int | None]
    data: NotRequired[Any]
    energy: NotRequired[str | None]
    item: str
    kind: str
    slot: NotRequired[FailureItemsSlot | None]


class FailureRecords(TypedDict):
    expires_at: NotRequired[int | None]
    key: str
    value: Any
    version: int


class Failure(TypedDict):
    amount: NotRequired[int]
    capacity: NotRequired[int]
    coins: NotRequired[int]
    container: NotRequired[str]
    count: NotRequired[int]
    currency: NotRequired[str]
    draining: NotRequired[bool]
    energy: NotRequired[str]
    id: NotRequired[str | float | None]
    items: NotRequired[Sequence[FailureItems]]
    limit: NotRequired[str]
    login: NotRequired[str | None]
    map: NotRequired[str]
    player: NotRequired[str]
    players: NotRequired[Sequence[str]]
    queue: NotRequired[str]
    reason: NotRequired[str | None]
    records: NotRequired[Sequence[FailureRecords]]
    retry_in: NotRequired[int]
    saved_at: NotRequired[int | None]
    state: NotRequired[Any]
    stopping: NotRequired[bool]
    tasks: NotRequired[Sequence[int]]
    things: NotRequired[Sequence[str]]
    until: NotRequired[int | None]
    version: NotRequired[int]
    waiting: NotRequired[int]
    weight: NotRequired[int]
    world: NotRequired[str | None]
    x: NotRequired[int]
    y: NotRequired[int]
