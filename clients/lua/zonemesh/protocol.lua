-- Made by clients/generate.py from `zonemesh schema`. Do not edit.

---@class zonemesh.AuditRequest
---@field accept? boolean | nil
---@field after? integer | nil
---@field since? integer | nil
---@field until? integer | nil

---@class zonemesh.AuditReplyChecked
---@field containers integer
---@field copies integer
---@field items integer
---@field offers integer
---@field players integer
---@field shops integer

---@class zonemesh.AuditReplyGainsReasons
---@field amount integer
---@field reason string

---@class zonemesh.AuditReplyGains
---@field amount integer
---@field currency string
---@field name string | nil
---@field player string
---@field reasons zonemesh.AuditReplyGainsReasons[]

---@class zonemesh.AuditReplyTotals
---@field currency string
---@field destroyed integer
---@field found integer
---@field made integer

---@class zonemesh.AuditReply
---@field checked zonemesh.AuditReplyChecked
---@field findings string[]
---@field gains zonemesh.AuditReplyGains[]
---@field next integer | nil
---@field totals zonemesh.AuditReplyTotals[]

---@class zonemesh.AvatarSetRequest
---@field avatar string
---@field epoch integer
---@field player string | integer

---@class zonemesh.AvatarSetReply

---@class zonemesh.BoardRemoveRequest
---@field board string

---@class zonemesh.BoardRemoveReply
---@field removed boolean

---@class zonemesh.ChannelHistoryRequest
---@field before? integer | nil
---@field channel string
---@field limit? integer | nil

---@class zonemesh.ChannelHistoryReply
---@field events any[]
---@field next integer | nil

---@class zonemesh.ClaimRequest
---@field player? string | integer | nil
---@field ticket? string | nil

---@class zonemesh.ClaimReplyInboxItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.ClaimReplyInboxItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.ClaimReplyInboxItemsSlot | nil

---@class zonemesh.ClaimReplyInbox
---@field coins? integer
---@field currencies? table<string, integer>
---@field data? any
---@field items? zonemesh.ClaimReplyInboxItems[]
---@field mail integer
---@field offer? integer | nil
---@field order? integer | nil
---@field returned? "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | nil
---@field sender string | nil
---@field sent_at integer
---@field to? string | nil

---@class zonemesh.ClaimReply
---@field data any
---@field epoch integer
---@field from_world string | nil
---@field inbox zonemesh.ClaimReplyInbox[]
---@field name string
---@field player string
---@field state any
---@field world string
---@field x number | nil
---@field y number | nil
---@field z number | nil

---@class zonemesh.CoinsGrantRequest
---@field coins integer
---@field epoch integer
---@field player string | integer

---@class zonemesh.CoinsGrantReply
---@field coins integer

---@class zonemesh.CoinsTakeRequest
---@field coins integer
---@field epoch integer
---@field player string | integer

---@class zonemesh.CoinsTakeReply
---@field coins integer

---@class zonemesh.CommitRequestMovesFrom
---@field container? string | nil
---@field epoch? integer | nil
---@field player? string | integer | nil

---@class zonemesh.CommitRequestMovesTo
---@field container? string | nil
---@field epoch? integer | nil
---@field player? string | integer | nil

---@class zonemesh.CommitRequestMoves
---@field amount? integer | nil
---@field coins? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field data? any
---@field from? zonemesh.CommitRequestMovesFrom | nil
---@field item? string | nil
---@field kind? string | nil
---@field to? zonemesh.CommitRequestMovesTo | nil

---@class zonemesh.CommitRequestPlayersSend
---@field data any
---@field to string | integer

---@class zonemesh.CommitRequestPlayers
---@field ack? integer[]
---@field epoch integer
---@field player string | integer
---@field send? zonemesh.CommitRequestPlayersSend[]
---@field state? any
---@field x? number | nil
---@field y? number | nil
---@field z? number | nil

---@class zonemesh.CommitRequestRecords
---@field check? boolean | nil
---@field delete? boolean | nil
---@field key string
---@field ttl? integer | nil
---@field value? any
---@field version integer

---@class zonemesh.CommitRequestScores
---@field board string
---@field keep? "highest" | "lowest" | "latest" | "sum" | nil
---@field player string | integer
---@field score number

---@class zonemesh.CommitRequestThings
---@field data? any
---@field kind? "object" | "creature" | nil
---@field map string
---@field take? boolean | nil
---@field thing string | integer
---@field x? integer | nil
---@field y? integer | nil

---@class zonemesh.CommitRequestWorld
---@field state any
---@field version integer
---@field world string

---@class zonemesh.CommitRequest
---@field done? integer[]
---@field moves? zonemesh.CommitRequestMoves[]
---@field players? zonemesh.CommitRequestPlayers[]
---@field reason? string | nil
---@field records? zonemesh.CommitRequestRecords[]
---@field scores? zonemesh.CommitRequestScores[]
---@field things? zonemesh.CommitRequestThings[]
---@field world? zonemesh.CommitRequestWorld | nil

---@class zonemesh.CommitReplyMovesItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.CommitReplyMovesItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.CommitReplyMovesItemsSlot | nil

---@class zonemesh.CommitReplyMoves
---@field items zonemesh.CommitReplyMovesItems[]

---@class zonemesh.CommitReplyScores
---@field rank integer
---@field score number

---@class zonemesh.CommitReplyTaken
---@field data any
---@field kind "object" | "creature" | nil
---@field map string
---@field thing string
---@field x integer
---@field y integer

---@class zonemesh.CommitReply
---@field moves? zonemesh.CommitReplyMoves[]
---@field scores? zonemesh.CommitReplyScores[]
---@field taken? zonemesh.CommitReplyTaken[]
---@field version? integer | nil
---@field versions table<string, integer>

---@class zonemesh.ContainerGetRequest
---@field container string

---@class zonemesh.ContainerGetReplyItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.ContainerGetReplyItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.ContainerGetReplyItemsSlot | nil

---@class zonemesh.ContainerGetReply
---@field coins integer
---@field currencies table<string, integer>
---@field items zonemesh.ContainerGetReplyItems[]
---@field version integer

---@class zonemesh.DRequest
---@field d string
---@field player string | integer

---@class zonemesh.DReply

---@class zonemesh.D3RequestCoursePoints
---@field x number
---@field y number
---@field z number

---@class zonemesh.D3RequestCourse
---@field points zonemesh.D3RequestCoursePoints[]
---@field speed? number
---@field startTime number

---@class zonemesh.D3Request
---@field course zonemesh.D3RequestCourse
---@field facing? number | string | nil
---@field player string | integer

---@class zonemesh.D3Reply

---@class zonemesh.DrainRequest
---@field cancel? boolean | nil
---@field deadline? integer | nil

---@class zonemesh.DrainReply
---@field journal integer
---@field players integer

---@class zonemesh.EndEventRequest
---@field epoch integer
---@field moniker string
---@field player string | integer
---@field reward? boolean | nil

---@class zonemesh.EndEventReplyItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.EndEventReplyItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.EndEventReplyItemsSlot | nil

---@class zonemesh.EndEventReply
---@field coins integer
---@field currencies? table<string, integer>
---@field items zonemesh.EndEventReplyItems[]
---@field paid integer

---@class zonemesh.HandoffRequestSend
---@field data any
---@field to string | integer

---@class zonemesh.HandoffRequest
---@field ack? integer[]
---@field data? any
---@field epoch integer
---@field fallback? string[]
---@field map? string | nil
---@field near? string | integer | nil
---@field player string | integer
---@field send? zonemesh.HandoffRequestSend[]
---@field state? any
---@field world? string | nil
---@field x? number | nil
---@field y? number | nil
---@field z? number | nil

---@class zonemesh.HandoffReply
---@field address string
---@field link? string | nil
---@field player string
---@field ticket string
---@field world string

---@class zonemesh.HandoffPartyRequestPlayersSend
---@field data any
---@field to string | integer

---@class zonemesh.HandoffPartyRequestPlayers
---@field ack? integer[]
---@field epoch integer
---@field player string | integer
---@field send? zonemesh.HandoffPartyRequestPlayersSend[]
---@field state? any
---@field x? number | nil
---@field y? number | nil
---@field z? number | nil

---@class zonemesh.HandoffPartyRequest
---@field data? any
---@field fallback? string[]
---@field map? string | nil
---@field near? string | integer | nil
---@field players zonemesh.HandoffPartyRequestPlayers[]
---@field world? string | nil

---@class zonemesh.HandoffPartyReplyPlayers
---@field link? string | nil
---@field player string
---@field ticket string

---@class zonemesh.HandoffPartyReply
---@field address string
---@field players zonemesh.HandoffPartyReplyPlayers[]
---@field world string

---@class zonemesh.HandshakeAnswerRequest
---@field accept boolean
---@field handoff integer
---@field reason? string | nil

---@class zonemesh.HandshakeAnswerReply

---@class zonemesh.InstanceListRequest
---@field node? string | nil
---@field template? string | nil

---@class zonemesh.InstanceListReplyInstances
---@field node string
---@field online integer
---@field pid integer
---@field port integer
---@field replaceable boolean
---@field started integer
---@field state "running" | "starting" | "warm" | "stopping" | "superseded" | "replaced"
---@field template string
---@field world string

---@class zonemesh.InstanceListReply
---@field instances zonemesh.InstanceListReplyInstances[]

---@class zonemesh.InstanceLogRequest
---@field lines? integer | nil
---@field node? string | nil
---@field world string

---@class zonemesh.InstanceLogReply
---@field file string
---@field node string
---@field text string

---@class zonemesh.InventoryRequest
---@field player string | integer

---@class zonemesh.InventoryReplyEvents
---@field moniker string
---@field started integer

---@class zonemesh.InventoryReplyItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.InventoryReplyItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.InventoryReplyItemsSlot | nil

---@class zonemesh.InventoryReply
---@field avatar string | nil
---@field capacity integer
---@field coins integer
---@field currencies? table<string, integer>
---@field events zonemesh.InventoryReplyEvents[]
---@field finished string[]
---@field items zonemesh.InventoryReplyItems[]
---@field weight integer

---@class zonemesh.ItemCreateRequest
---@field count? integer | nil
---@field data? any
---@field epoch integer
---@field kind string
---@field player string | integer

---@class zonemesh.ItemCreateReplyItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.ItemCreateReplyItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.ItemCreateReplyItemsSlot | nil

---@class zonemesh.ItemCreateReplySlot
---@field point string
---@field valence integer

---@class zonemesh.ItemCreateReply
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field items? zonemesh.ItemCreateReplyItems[]
---@field kind string
---@field slot? zonemesh.ItemCreateReplySlot | nil

---@class zonemesh.ItemDestroyRequest
---@field count? integer | nil
---@field epoch integer
---@field item string
---@field player string | integer

---@class zonemesh.ItemDestroyReplySlot
---@field point string
---@field valence integer

---@class zonemesh.ItemDestroyReply
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.ItemDestroyReplySlot | nil

---@class zonemesh.ItemGiveRequest
---@field amount? integer | nil
---@field coins? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field data? any
---@field epoch integer
---@field item? string | nil
---@field player string | integer
---@field to string | integer

---@class zonemesh.ItemGiveReply
---@field coins integer

---@class zonemesh.ItemRechargeRequest
---@field energy? string | number | nil
---@field epoch integer
---@field item string
---@field player string | integer

---@class zonemesh.ItemRechargeReplySlot
---@field point string
---@field valence integer

---@class zonemesh.ItemRechargeReply
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.ItemRechargeReplySlot | nil

---@class zonemesh.ItemTakeOffRequest
---@field epoch integer
---@field item string
---@field player string | integer

---@class zonemesh.ItemTakeOffReplySlot
---@field point string
---@field valence integer

---@class zonemesh.ItemTakeOffReply
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.ItemTakeOffReplySlot | nil

---@class zonemesh.ItemUseRequest
---@field energy? string | number | nil
---@field epoch integer
---@field item string
---@field player string | integer

---@class zonemesh.ItemUseReplySlot
---@field point string
---@field valence integer

---@class zonemesh.ItemUseReply
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field power string
---@field slot? zonemesh.ItemUseReplySlot | nil
---@field vanished boolean

---@class zonemesh.ItemWearRequest
---@field epoch integer
---@field item string
---@field player string | integer
---@field point? string | nil

---@class zonemesh.ItemWearReplySlot
---@field point string
---@field valence integer

---@class zonemesh.ItemWearReply
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.ItemWearReplySlot | nil

---@class zonemesh.LedgerRequest
---@field before? integer | nil
---@field container? string | nil
---@field item? string | nil
---@field limit? integer | nil
---@field player? string | integer | nil

---@class zonemesh.LedgerReplyEntriesFrom
---@field container? string | nil
---@field deleted? boolean | nil
---@field name? string | nil
---@field offer? integer | nil
---@field player? string | nil
---@field shop? string | nil

---@class zonemesh.LedgerReplyEntriesTo
---@field container? string | nil
---@field deleted? boolean | nil
---@field name? string | nil
---@field offer? integer | nil
---@field player? string | nil
---@field shop? string | nil

---@class zonemesh.LedgerReplyEntries
---@field amount? integer | nil
---@field at integer
---@field count? integer | nil
---@field currency? string | nil
---@field from zonemesh.LedgerReplyEntriesFrom | nil
---@field item? string | nil
---@field kind? string | nil
---@field number integer
---@field reason string
---@field to zonemesh.LedgerReplyEntriesTo | nil
---@field world string | nil

---@class zonemesh.LedgerReply
---@field entries zonemesh.LedgerReplyEntries[]
---@field next integer | nil

---@class zonemesh.LineJoinRequestPlayers
---@field epoch? integer | nil
---@field player string | integer

---@class zonemesh.LineJoinRequest
---@field players (zonemesh.LineJoinRequestPlayers | string | integer)[]
---@field priority? integer | nil
---@field world string

---@class zonemesh.LineJoinReply
---@field position integer

---@class zonemesh.LineLeaveRequestPlayers
---@field epoch? integer | nil
---@field player string | integer

---@class zonemesh.LineLeaveRequest
---@field players (zonemesh.LineLeaveRequestPlayers | string | integer)[]

---@class zonemesh.LineLeaveReply

---@class zonemesh.LoadRequest
---@field player string | integer

---@class zonemesh.LoadReplyInboxItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.LoadReplyInboxItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.LoadReplyInboxItemsSlot | nil

---@class zonemesh.LoadReplyInbox
---@field coins? integer
---@field currencies? table<string, integer>
---@field data? any
---@field items? zonemesh.LoadReplyInboxItems[]
---@field mail integer
---@field offer? integer | nil
---@field order? integer | nil
---@field returned? "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | nil
---@field sender string | nil
---@field sent_at integer
---@field to? string | nil

---@class zonemesh.LoadReplyLast
---@field world string
---@field x number | nil
---@field y number | nil
---@field z number | nil

---@class zonemesh.LoadReply
---@field epoch integer
---@field fallback? string[]
---@field inbox zonemesh.LoadReplyInbox[]
---@field last zonemesh.LoadReplyLast | nil
---@field name string
---@field player string
---@field recovered boolean
---@field state any
---@field world string

---@class zonemesh.LoginRequest
---@field force? boolean | nil
---@field kick? boolean | nil
---@field name? string | nil
---@field operator? boolean | nil
---@field player string | integer
---@field take_name? boolean | nil
---@field world? string | nil

---@class zonemesh.LoginReplyInboxItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.LoginReplyInboxItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.LoginReplyInboxItemsSlot | nil

---@class zonemesh.LoginReplyInbox
---@field coins? integer
---@field currencies? table<string, integer>
---@field data? any
---@field items? zonemesh.LoginReplyInboxItems[]
---@field mail integer
---@field offer? integer | nil
---@field order? integer | nil
---@field returned? "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | nil
---@field sender string | nil
---@field sent_at integer
---@field to? string | nil

---@class zonemesh.LoginReplyLast
---@field world string
---@field x number | nil
---@field y number | nil
---@field z number | nil

---@class zonemesh.LoginReply
---@field epoch integer
---@field fallback? string[]
---@field inbox zonemesh.LoginReplyInbox[]
---@field last zonemesh.LoginReplyLast | nil
---@field name string
---@field player string
---@field recovered boolean
---@field state any
---@field world string

---@class zonemesh.LogoutRequestSend
---@field data any
---@field to string | integer

---@class zonemesh.LogoutRequest
---@field ack? integer[]
---@field epoch integer
---@field player string | integer
---@field send? zonemesh.LogoutRequestSend[]
---@field state? any
---@field x? number | nil
---@field y? number | nil
---@field z? number | nil

---@class zonemesh.LogoutReply

---@class zonemesh.MailSendRequestGive
---@field amount? integer | nil
---@field coins? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field data? any
---@field item? string | nil
---@field kind? string | nil

---@class zonemesh.MailSendRequest
---@field data? any
---@field give? zonemesh.MailSendRequestGive[]
---@field player string | integer
---@field reason? string | nil

---@class zonemesh.MailSendReply

---@class zonemesh.MapCreateRequestDefault
---@field coin? number | nil
---@field desc? string | nil
---@field image? string | nil
---@field item? number | nil
---@field monster? integer | nil
---@field name? string | nil
---@field player? integer | nil
---@field type? integer | nil

---@class zonemesh.MapCreateRequestTypes
---@field coin? number | nil
---@field desc? string | nil
---@field image? string | nil
---@field item? number | nil
---@field monster? integer | nil
---@field name? string | nil
---@field npc? string | nil
---@field player? integer | nil
---@field type? integer | nil

---@class zonemesh.MapCreateRequest
---@field cell_size? number | nil
---@field default? zonemesh.MapCreateRequestDefault | nil
---@field ground? "xy" | "xz" | nil
---@field map string
---@field types? zonemesh.MapCreateRequestTypes[] | nil

---@class zonemesh.MapCreateReply
---@field created boolean

---@class zonemesh.MapDeleteRequest
---@field map string

---@class zonemesh.MapDeleteReply

---@class zonemesh.MapExportRequestAfter
---@field x integer
---@field y integer

---@class zonemesh.MapExportRequest
---@field after? zonemesh.MapExportRequestAfter | nil
---@field map string

---@class zonemesh.MapExportReplyNext
---@field x integer
---@field y integer

---@class zonemesh.MapExportReplySuperCellsCellsPalette
---@field coin? number | nil
---@field desc? string | nil
---@field image? string | nil
---@field item? number | nil
---@field monster? integer | nil
---@field name? string | nil
---@field player? integer | nil
---@field type? integer | nil

---@class zonemesh.MapExportReplySuperCellsCells
---@field palette zonemesh.MapExportReplySuperCellsCellsPalette[]
---@field rows string[]

---@class zonemesh.MapExportReplySuperCellsCorner
---@field x integer
---@field y integer

---@class zonemesh.MapExportReplySuperCells
---@field cells zonemesh.MapExportReplySuperCellsCells
---@field corner zonemesh.MapExportReplySuperCellsCorner

---@class zonemesh.MapExportReply
---@field next zonemesh.MapExportReplyNext | nil
---@field super_cells zonemesh.MapExportReplySuperCells[]

---@class zonemesh.MapImportRequestCommit
---@field replace_cells? boolean
---@field replace_things? boolean

---@class zonemesh.MapImportRequestSuperCellsCellsPalette
---@field coin? number | nil
---@field desc? string | nil
---@field image? string | nil
---@field item? number | nil
---@field monster? integer | nil
---@field name? string | nil
---@field player? integer | nil
---@field type? integer | nil

---@class zonemesh.MapImportRequestSuperCellsCells
---@field palette zonemesh.MapImportRequestSuperCellsCellsPalette[]
---@field rows string[]

---@class zonemesh.MapImportRequestSuperCellsCorner
---@field x integer
---@field y integer

---@class zonemesh.MapImportRequestSuperCells
---@field cells zonemesh.MapImportRequestSuperCellsCells
---@field corner zonemesh.MapImportRequestSuperCellsCorner

---@class zonemesh.MapImportRequestThings
---@field data? any
---@field kind? "object" | "creature"
---@field thing string | integer
---@field x integer
---@field y integer

---@class zonemesh.MapImportRequest
---@field commit? zonemesh.MapImportRequestCommit | nil
---@field import? integer | nil
---@field map string
---@field super_cells? zonemesh.MapImportRequestSuperCells[]
---@field things? zonemesh.MapImportRequestThings[]

---@class zonemesh.MapImportReply
---@field import integer
---@field new_types integer[]

---@class zonemesh.MapInfoRequest
---@field map string

---@class zonemesh.MapInfoReplyDefault
---@field coin? number | nil
---@field desc? string | nil
---@field image? string | nil
---@field item? number | nil
---@field monster? integer | nil
---@field name? string | nil
---@field player? integer | nil
---@field type? integer | nil

---@class zonemesh.MapInfoReplyRegions
---@field height integer
---@field width integer
---@field world string
---@field x integer
---@field y integer

---@class zonemesh.MapInfoReplyTypes
---@field coin? number | nil
---@field desc? string | nil
---@field image? string | nil
---@field item? number | nil
---@field monster? integer | nil
---@field name? string | nil
---@field npc? string | nil
---@field player? integer | nil
---@field type? integer | nil

---@class zonemesh.MapInfoReply
---@field cell_size number
---@field colors string[]
---@field default zonemesh.MapInfoReplyDefault
---@field ground "xy" | "xz"
---@field map string
---@field regions zonemesh.MapInfoReplyRegions[]
---@field types zonemesh.MapInfoReplyTypes[]

---@class zonemesh.MapListRequest

---@class zonemesh.MapListReply
---@field maps string[]

---@class zonemesh.MapLocateRequest
---@field map string

---@class zonemesh.MapLocateReplyCell
---@field x integer
---@field y integer

---@class zonemesh.MapLocateReply
---@field cell zonemesh.MapLocateReplyCell | nil

---@class zonemesh.MapPlaceRequest
---@field data? any
---@field kind? "object" | "creature" | nil
---@field map string
---@field thing string | integer
---@field x integer
---@field y integer

---@class zonemesh.MapPlaceReply

---@class zonemesh.MapRegionRequest
---@field height integer
---@field map string
---@field width integer
---@field world string
---@field x integer
---@field y integer

---@class zonemesh.MapRegionReply

---@class zonemesh.MapRemoveRequest
---@field data? any
---@field kind? "object" | "creature" | nil
---@field map string
---@field thing string | integer
---@field x? integer | nil
---@field y? integer | nil

---@class zonemesh.MapRemoveReply
---@field removed boolean

---@class zonemesh.MapSetRequestCells
---@field coin? number | nil
---@field desc? string | nil
---@field image? string | nil
---@field item? number | nil
---@field monster? integer | nil
---@field name? string | nil
---@field player? integer | nil
---@field type? integer | nil
---@field x integer
---@field y integer

---@class zonemesh.MapSetRequest
---@field cells zonemesh.MapSetRequestCells[]
---@field map string

---@class zonemesh.MapSetReply

---@class zonemesh.MapTerrainRequest
---@field map string
---@field types integer[]
---@field width integer
---@field x integer
---@field y integer

---@class zonemesh.MapTerrainReply

---@class zonemesh.MapUnregionRequest
---@field map string
---@field world string

---@class zonemesh.MapUnregionReply

---@class zonemesh.MapViewRequest
---@field map string
---@field radius? integer | nil
---@field x integer
---@field y integer

---@class zonemesh.MapViewReplyCells
---@field coin number
---@field desc string
---@field image string
---@field item number
---@field monster integer
---@field name string
---@field npc? string | nil
---@field player integer
---@field type integer
---@field x integer
---@field y integer

---@class zonemesh.MapViewReplyThings
---@field data any
---@field kind "object" | "creature"
---@field thing string
---@field x integer
---@field y integer

---@class zonemesh.MapViewReply
---@field cells zonemesh.MapViewReplyCells[][]
---@field stale? boolean
---@field things zonemesh.MapViewReplyThings[]

---@class zonemesh.MatchCancelRequest
---@field player string | integer
---@field queue string

---@class zonemesh.MatchCancelReply
---@field players string[]

---@class zonemesh.MatchJoinRequest
---@field players (string | integer)[]
---@field queue string
---@field rating? number | nil

---@class zonemesh.MatchJoinReply

---@class zonemesh.MeshStatusRequest

---@class zonemesh.MeshStatusReplyFailures
---@field count integer
---@field error string
---@field limit? string | nil

---@class zonemesh.MeshStatusReplyLines
---@field waiting integer
---@field world string

---@class zonemesh.MeshStatusReplyNodes
---@field catalogue_differs boolean
---@field draining boolean
---@field name string
---@field peers_differ boolean
---@field reason? string | nil
---@field received_bytes integer
---@field route "self" | "direct" | "relayed" | "down"
---@field rtt_ms? number | nil
---@field sent_bytes integer
---@field vault_differs boolean
---@field version? string | nil
---@field via? string | nil

---@class zonemesh.MeshStatusReplyQueues
---@field node string
---@field polling integer
---@field queue string
---@field starting integer
---@field template string
---@field waiting integer

---@class zonemesh.MeshStatusReplyTemplates
---@field instances integer
---@field max integer
---@field name string
---@field problem? string | nil
---@field replaced integer
---@field warm integer

---@class zonemesh.MeshStatusReplyVaultCopies
---@field behind string[]
---@field mirror? string | nil
---@field seats integer
---@field to_spare integer
---@field voters string[]

---@class zonemesh.MeshStatusReply
---@field attention string[]
---@field counters table<string, integer>
---@field disk_free_bytes? integer | nil
---@field failures zonemesh.MeshStatusReplyFailures[]
---@field instances integer
---@field journal integer
---@field lines zonemesh.MeshStatusReplyLines[]
---@field node string
---@field nodes zonemesh.MeshStatusReplyNodes[]
---@field on_one_disk boolean
---@field players integer
---@field quarantined integer | nil
---@field queues zonemesh.MeshStatusReplyQueues[]
---@field scheduled integer | nil
---@field seats integer
---@field stranded boolean
---@field templates zonemesh.MeshStatusReplyTemplates[]
---@field upgrading boolean
---@field vault string | nil
---@field vault_copies? zonemesh.MeshStatusReplyVaultCopies | nil
---@field vault_host? string | nil
---@field vault_problem? string | nil

---@class zonemesh.OfferAcceptRequest
---@field epoch integer
---@field offer integer
---@field player string | integer

---@class zonemesh.OfferAcceptReplyGotItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.OfferAcceptReplyGotItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.OfferAcceptReplyGotItemsSlot | nil

---@class zonemesh.OfferAcceptReplyGot
---@field coins integer
---@field currencies table<string, integer>
---@field items zonemesh.OfferAcceptReplyGotItems[]

---@class zonemesh.OfferAcceptReply
---@field got zonemesh.OfferAcceptReplyGot

---@class zonemesh.OfferCancelRequest
---@field epoch integer
---@field offer integer
---@field player string | integer

---@class zonemesh.OfferCancelReply
---@field mailed boolean

---@class zonemesh.OfferCreateRequestGive
---@field amount? integer | nil
---@field coins? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field data? any
---@field item? string | nil
---@field kind? string | nil

---@class zonemesh.OfferCreateRequestWant
---@field amount? integer | nil
---@field coins? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field data? any
---@field item? string | nil
---@field kind? string | nil

---@class zonemesh.OfferCreateRequest
---@field epoch integer
---@field give zonemesh.OfferCreateRequestGive[]
---@field market? string | nil
---@field player string | integer
---@field to? string | integer | nil
---@field ttl integer
---@field want zonemesh.OfferCreateRequestWant[]

---@class zonemesh.OfferCreateReply
---@field expires_at integer
---@field offer integer

---@class zonemesh.OfferListRequest
---@field after? string | nil
---@field kind? string | nil
---@field limit? integer | nil
---@field market? string | nil
---@field player? string | integer | nil
---@field to? string | integer | nil

---@class zonemesh.OfferListReplyOffersGive
---@field amount? integer | nil
---@field coins? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field data? any
---@field energy? string | nil
---@field item? string | nil
---@field kind? string | nil

---@class zonemesh.OfferListReplyOffersWant
---@field amount? integer | nil
---@field coins? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field data? any
---@field energy? string | nil
---@field item? string | nil
---@field kind? string | nil

---@class zonemesh.OfferListReplyOffers
---@field expires_at integer
---@field fee_percent integer
---@field give zonemesh.OfferListReplyOffersGive[]
---@field kind string
---@field market? string | nil
---@field name string
---@field offer integer
---@field player string
---@field price integer
---@field to? string | nil
---@field want zonemesh.OfferListReplyOffersWant[]

---@class zonemesh.OfferListReply
---@field next string | nil
---@field offers zonemesh.OfferListReplyOffers[]

---@class zonemesh.OperatorLogRequest
---@field before? integer | nil
---@field limit? integer | nil
---@field player? string | integer | nil

---@class zonemesh.OperatorLogReplyActions
---@field at integer
---@field command string
---@field d any
---@field node string
---@field number integer
---@field player string | nil

---@class zonemesh.OperatorLogReply
---@field actions zonemesh.OperatorLogReplyActions[]
---@field next integer | nil

---@class zonemesh.PeerForgetRequest
---@field dry_run? boolean | nil
---@field node string

---@class zonemesh.PeerForgetReplyPlayers
---@field name string
---@field player string
---@field saved_at integer

---@class zonemesh.PeerForgetReply
---@field copy_changed_at integer | nil
---@field count integer
---@field players zonemesh.PeerForgetReplyPlayers[]
---@field recovered boolean

---@class zonemesh.PingRequest

---@class zonemesh.PingReply
---@field time integer

---@class zonemesh.PlayerBanRequest
---@field player string | integer
---@field reason string
---@field until? integer | nil

---@class zonemesh.PlayerBanReply

---@class zonemesh.PlayerBelongingsRequest
---@field name? string | nil
---@field player? string | integer | nil

---@class zonemesh.PlayerBelongingsReplyBan
---@field reason string
---@field until integer | nil

---@class zonemesh.PlayerBelongingsReplyInboxItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.PlayerBelongingsReplyInboxItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.PlayerBelongingsReplyInboxItemsSlot | nil

---@class zonemesh.PlayerBelongingsReplyInbox
---@field coins? integer
---@field currencies? table<string, integer>
---@field data? any
---@field items? zonemesh.PlayerBelongingsReplyInboxItems[]
---@field mail integer
---@field offer? integer | nil
---@field order? integer | nil
---@field returned? "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | nil
---@field sender string | nil
---@field sent_at integer
---@field to? string | nil

---@class zonemesh.PlayerBelongingsReplyInventoryEvents
---@field moniker string
---@field started integer

---@class zonemesh.PlayerBelongingsReplyInventoryItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.PlayerBelongingsReplyInventoryItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.PlayerBelongingsReplyInventoryItemsSlot | nil

---@class zonemesh.PlayerBelongingsReplyInventory
---@field avatar string | nil
---@field coins integer
---@field currencies? table<string, integer>
---@field events zonemesh.PlayerBelongingsReplyInventoryEvents[]
---@field finished string[]
---@field items zonemesh.PlayerBelongingsReplyInventoryItems[]

---@class zonemesh.PlayerBelongingsReplyMute
---@field reason string
---@field until integer | nil

---@class zonemesh.PlayerBelongingsReply
---@field ban zonemesh.PlayerBelongingsReplyBan | nil
---@field inbox zonemesh.PlayerBelongingsReplyInbox[]
---@field inventory zonemesh.PlayerBelongingsReplyInventory
---@field mute zonemesh.PlayerBelongingsReplyMute | nil

---@class zonemesh.PlayerDeleteRequest
---@field player string | integer

---@class zonemesh.PlayerDeleteReply

---@class zonemesh.PlayerExportRequest
---@field after? string | integer | nil
---@field limit? integer | nil

---@class zonemesh.PlayerExportReplyPlayersInboxItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.PlayerExportReplyPlayersInboxItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.PlayerExportReplyPlayersInboxItemsSlot | nil

---@class zonemesh.PlayerExportReplyPlayersInbox
---@field coins? integer
---@field currencies? table<string, integer>
---@field data? any
---@field items? zonemesh.PlayerExportReplyPlayersInboxItems[]
---@field mail integer
---@field offer? integer | nil
---@field order? integer | nil
---@field returned? "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | nil
---@field sender string | nil
---@field sent_at integer
---@field to? string | nil

---@class zonemesh.PlayerExportReplyPlayersInventoryEvents
---@field moniker string
---@field started integer

---@class zonemesh.PlayerExportReplyPlayersInventoryItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.PlayerExportReplyPlayersInventoryItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.PlayerExportReplyPlayersInventoryItemsSlot | nil

---@class zonemesh.PlayerExportReplyPlayersInventory
---@field avatar string | nil
---@field coins integer
---@field currencies? table<string, integer>
---@field events zonemesh.PlayerExportReplyPlayersInventoryEvents[]
---@field finished string[]
---@field items zonemesh.PlayerExportReplyPlayersInventoryItems[]

---@class zonemesh.PlayerExportReplyPlayersLast
---@field world string
---@field x number | nil
---@field y number | nil
---@field z number | nil

---@class zonemesh.PlayerExportReplyPlayers
---@field epoch integer
---@field inbox zonemesh.PlayerExportReplyPlayersInbox[]
---@field inventory zonemesh.PlayerExportReplyPlayersInventory
---@field last zonemesh.PlayerExportReplyPlayersLast | nil
---@field name string
---@field player string
---@field resting boolean
---@field saved_at integer
---@field state any

---@class zonemesh.PlayerExportReply
---@field next string | nil
---@field players zonemesh.PlayerExportReplyPlayers[]
---@field total? integer | nil

---@class zonemesh.PlayerFindRequest
---@field name? string | nil
---@field player? string | integer | nil

---@class zonemesh.PlayerFindReply
---@field name string
---@field node string
---@field player string
---@field world string

---@class zonemesh.PlayerGetRequest
---@field at? integer | nil
---@field epoch? integer | nil
---@field name? string | nil
---@field player? string | integer | nil

---@class zonemesh.PlayerGetReplyInboxItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.PlayerGetReplyInboxItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.PlayerGetReplyInboxItemsSlot | nil

---@class zonemesh.PlayerGetReplyInbox
---@field coins? integer
---@field currencies? table<string, integer>
---@field data? any
---@field items? zonemesh.PlayerGetReplyInboxItems[]
---@field mail integer
---@field offer? integer | nil
---@field order? integer | nil
---@field returned? "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | nil
---@field sender string | nil
---@field sent_at integer
---@field to? string | nil

---@class zonemesh.PlayerGetReplyInventoryEvents
---@field moniker string
---@field started integer

---@class zonemesh.PlayerGetReplyInventoryItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.PlayerGetReplyInventoryItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.PlayerGetReplyInventoryItemsSlot | nil

---@class zonemesh.PlayerGetReplyInventory
---@field avatar string | nil
---@field coins integer
---@field currencies? table<string, integer>
---@field events zonemesh.PlayerGetReplyInventoryEvents[]
---@field finished string[]
---@field items zonemesh.PlayerGetReplyInventoryItems[]

---@class zonemesh.PlayerGetReplyLast
---@field world string
---@field x number | nil
---@field y number | nil
---@field z number | nil

---@class zonemesh.PlayerGetReply
---@field epoch integer
---@field inbox zonemesh.PlayerGetReplyInbox[]
---@field inventory zonemesh.PlayerGetReplyInventory
---@field last zonemesh.PlayerGetReplyLast | nil
---@field name string
---@field player string
---@field resting boolean
---@field saved_at integer
---@field state any

---@class zonemesh.PlayerHistoryRequest
---@field name? string | nil
---@field player? string | integer | nil

---@class zonemesh.PlayerHistoryReplyVersions
---@field at integer
---@field cause "login" | "save" | "logout" | "put" | "rollback" | "quarantined"
---@field epoch integer
---@field world string | nil

---@class zonemesh.PlayerHistoryReply
---@field name string
---@field player string
---@field versions zonemesh.PlayerHistoryReplyVersions[]

---@class zonemesh.PlayerKickRequest
---@field name? string | nil
---@field player? string | integer | nil

---@class zonemesh.PlayerKickReply
---@field text string

---@class zonemesh.PlayerListRequest
---@field after? string | integer | nil
---@field limit? integer | nil
---@field world? string | nil

---@class zonemesh.PlayerListReplyPlayers
---@field name string
---@field node string
---@field player string
---@field world string

---@class zonemesh.PlayerListReply
---@field next string | nil
---@field players zonemesh.PlayerListReplyPlayers[]

---@class zonemesh.PlayerLookupRequest
---@field name? string | nil
---@field player? string | integer | nil

---@class zonemesh.PlayerLookupReplyLast
---@field world string
---@field x number | nil
---@field y number | nil
---@field z number | nil

---@class zonemesh.PlayerLookupReply
---@field last zonemesh.PlayerLookupReplyLast | nil
---@field name string
---@field online boolean
---@field player string
---@field seen_at integer | nil

---@class zonemesh.PlayerMuteRequest
---@field player string | integer
---@field reason string
---@field until? integer | nil

---@class zonemesh.PlayerMuteReply

---@class zonemesh.PlayerPositionRequest
---@field at? number | nil
---@field player string | integer

---@class zonemesh.PlayerPositionReplyCourse1EndPoint
---@field x number
---@field y number
---@field z number

---@class zonemesh.PlayerPositionReplyCourse1StartPoint
---@field x number
---@field y number
---@field z number

---@class zonemesh.PlayerPositionReplyCourse1
---@field endPoint zonemesh.PlayerPositionReplyCourse1EndPoint
---@field speed number
---@field startPoint zonemesh.PlayerPositionReplyCourse1StartPoint
---@field startTime number

---@class zonemesh.PlayerPositionReplyCourse2Points
---@field x number
---@field y number
---@field z number

---@class zonemesh.PlayerPositionReplyCourse2
---@field points zonemesh.PlayerPositionReplyCourse2Points[]
---@field speed number
---@field startTime number

---@class zonemesh.PlayerPositionReply
---@field at number
---@field course zonemesh.PlayerPositionReplyCourse1 | zonemesh.PlayerPositionReplyCourse2 | nil
---@field facing number | nil
---@field player string
---@field world string
---@field x number | nil
---@field y number | nil
---@field z number | nil

---@class zonemesh.PlayerPutRequestInboxItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.PlayerPutRequestInboxItems
---@field count? integer | nil
---@field data? any
---@field energy? string | number | nil
---@field item string
---@field kind string
---@field slot? zonemesh.PlayerPutRequestInboxItemsSlot | nil

---@class zonemesh.PlayerPutRequestInbox
---@field coins? integer
---@field currencies? table<string, integer>
---@field data? any
---@field items? zonemesh.PlayerPutRequestInboxItems[]
---@field mail? integer
---@field offer? integer | nil
---@field order? integer | nil
---@field returned? "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | nil
---@field sender? string | integer | nil
---@field sent_at? integer
---@field to? string | integer | nil

---@class zonemesh.PlayerPutRequestInventoryEvents
---@field moniker string
---@field started integer

---@class zonemesh.PlayerPutRequestInventoryItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.PlayerPutRequestInventoryItems
---@field count? integer | nil
---@field data? any
---@field energy? string | number | nil
---@field item string
---@field kind string
---@field slot? zonemesh.PlayerPutRequestInventoryItemsSlot | nil

---@class zonemesh.PlayerPutRequestInventory
---@field avatar? string | nil
---@field coins? integer
---@field currencies? table<string, integer>
---@field events? zonemesh.PlayerPutRequestInventoryEvents[]
---@field finished? string[]
---@field items? zonemesh.PlayerPutRequestInventoryItems[]

---@class zonemesh.PlayerPutRequestLast
---@field world string
---@field x? number | nil
---@field y? number | nil
---@field z? number | nil

---@class zonemesh.PlayerPutRequest
---@field inbox? zonemesh.PlayerPutRequestInbox[] | nil
---@field inventory? zonemesh.PlayerPutRequestInventory | nil
---@field last? zonemesh.PlayerPutRequestLast | nil
---@field name? string | nil
---@field player string | integer
---@field state? any

---@class zonemesh.PlayerPutReplyElsewhereFrom
---@field container? string | nil
---@field deleted? boolean | nil
---@field name? string | nil
---@field offer? integer | nil
---@field player? string | nil
---@field shop? string | nil

---@class zonemesh.PlayerPutReplyElsewhereTo
---@field container? string | nil
---@field deleted? boolean | nil
---@field name? string | nil
---@field offer? integer | nil
---@field player? string | nil
---@field shop? string | nil

---@class zonemesh.PlayerPutReplyElsewhere
---@field amount? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field from zonemesh.PlayerPutReplyElsewhereFrom | nil
---@field item? string | nil
---@field kind? string | nil
---@field to zonemesh.PlayerPutReplyElsewhereTo | nil

---@class zonemesh.PlayerPutReply
---@field elsewhere zonemesh.PlayerPutReplyElsewhere[]

---@class zonemesh.PlayerRollbackRequest
---@field at integer
---@field dry_run? boolean | nil
---@field player string | integer

---@class zonemesh.PlayerRollbackReplyChangesFrom
---@field container? string | nil
---@field deleted? boolean | nil
---@field name? string | nil
---@field offer? integer | nil
---@field player? string | nil
---@field shop? string | nil

---@class zonemesh.PlayerRollbackReplyChangesTo
---@field container? string | nil
---@field deleted? boolean | nil
---@field name? string | nil
---@field offer? integer | nil
---@field player? string | nil
---@field shop? string | nil

---@class zonemesh.PlayerRollbackReplyChanges
---@field amount? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field from zonemesh.PlayerRollbackReplyChangesFrom | nil
---@field item? string | nil
---@field kind? string | nil
---@field to zonemesh.PlayerRollbackReplyChangesTo | nil

---@class zonemesh.PlayerRollbackReplyElsewhereFrom
---@field container? string | nil
---@field deleted? boolean | nil
---@field name? string | nil
---@field offer? integer | nil
---@field player? string | nil
---@field shop? string | nil

---@class zonemesh.PlayerRollbackReplyElsewhereTo
---@field container? string | nil
---@field deleted? boolean | nil
---@field name? string | nil
---@field offer? integer | nil
---@field player? string | nil
---@field shop? string | nil

---@class zonemesh.PlayerRollbackReplyElsewhere
---@field amount? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field from zonemesh.PlayerRollbackReplyElsewhereFrom | nil
---@field item? string | nil
---@field kind? string | nil
---@field to zonemesh.PlayerRollbackReplyElsewhereTo | nil

---@class zonemesh.PlayerRollbackReplyLostFrom
---@field container? string | nil
---@field deleted? boolean | nil
---@field name? string | nil
---@field offer? integer | nil
---@field player? string | nil
---@field shop? string | nil

---@class zonemesh.PlayerRollbackReplyLostTo
---@field container? string | nil
---@field deleted? boolean | nil
---@field name? string | nil
---@field offer? integer | nil
---@field player? string | nil
---@field shop? string | nil

---@class zonemesh.PlayerRollbackReplyLost
---@field amount? integer | nil
---@field count? integer | nil
---@field currency? string | nil
---@field from zonemesh.PlayerRollbackReplyLostFrom | nil
---@field item? string | nil
---@field kind? string | nil
---@field to zonemesh.PlayerRollbackReplyLostTo | nil

---@class zonemesh.PlayerRollbackReply
---@field at integer
---@field changes zonemesh.PlayerRollbackReplyChanges[]
---@field elsewhere zonemesh.PlayerRollbackReplyElsewhere[]
---@field lost zonemesh.PlayerRollbackReplyLost[]

---@class zonemesh.PlayerSearchRequest
---@field after? string | nil
---@field limit? integer | nil
---@field text string

---@class zonemesh.PlayerSearchReplyPlayers
---@field name string
---@field online boolean
---@field player string

---@class zonemesh.PlayerSearchReply
---@field next string | nil
---@field players zonemesh.PlayerSearchReplyPlayers[]

---@class zonemesh.PlayerUnbanRequest
---@field player string | integer

---@class zonemesh.PlayerUnbanReply

---@class zonemesh.PlayerUnmuteRequest
---@field player string | integer

---@class zonemesh.PlayerUnmuteReply

---@class zonemesh.PublishRequest
---@field channel string
---@field data any
---@field keep? boolean | nil

---@class zonemesh.PublishReply

---@class zonemesh.QuarantineListRequest
---@field after? string | integer | nil
---@field limit? integer | nil

---@class zonemesh.QuarantineListReplyRecords
---@field epoch integer
---@field name string
---@field player string
---@field saved_at integer
---@field since integer

---@class zonemesh.QuarantineListReply
---@field next string | nil
---@field records zonemesh.QuarantineListReplyRecords[]

---@class zonemesh.RecordGetRequest
---@field keys string[]

---@class zonemesh.RecordGetReplyRecords
---@field expires_at? integer | nil
---@field key string
---@field value any
---@field version integer

---@class zonemesh.RecordGetReply
---@field records zonemesh.RecordGetReplyRecords[]

---@class zonemesh.RecordListRequest
---@field after? string | nil
---@field limit? integer | nil
---@field prefix string

---@class zonemesh.RecordListReplyRecords
---@field expires_at? integer | nil
---@field key string
---@field value any
---@field version integer

---@class zonemesh.RecordListReply
---@field next string | nil
---@field records zonemesh.RecordListReplyRecords[]

---@class zonemesh.RecordUnwatchRequest
---@field prefix string

---@class zonemesh.RecordUnwatchReply

---@class zonemesh.RecordWatchRequest
---@field after? integer | nil
---@field prefix string

---@class zonemesh.RecordWatchReply
---@field seq integer

---@class zonemesh.ReloadRequest

---@class zonemesh.ReloadReply
---@field changes string[]
---@field needs_restart string[]

---@class zonemesh.SaveRequestPlayersSend
---@field data any
---@field to string | integer

---@class zonemesh.SaveRequestPlayers
---@field ack? integer[]
---@field epoch integer
---@field player string | integer
---@field send? zonemesh.SaveRequestPlayersSend[]
---@field state? any
---@field x? number | nil
---@field y? number | nil
---@field z? number | nil

---@class zonemesh.SaveRequest
---@field players zonemesh.SaveRequestPlayers[]

---@class zonemesh.SaveReply

---@class zonemesh.ScheduleRequest
---@field at? integer | nil
---@field channel string
---@field data? any
---@field every? integer | nil
---@field name string
---@field start? integer | nil
---@field until? integer | nil

---@class zonemesh.ScheduleReply
---@field due integer | nil

---@class zonemesh.ScheduleListRequest
---@field after? string | nil
---@field limit? integer | nil

---@class zonemesh.ScheduleListReplySchedules1
---@field channel? string
---@field data any
---@field due integer
---@field name string
---@field task? integer | nil
---@field world? string | nil
---@field at integer

---@class zonemesh.ScheduleListReplySchedules2
---@field channel? string
---@field data any
---@field due integer
---@field name string
---@field task? integer | nil
---@field world? string | nil
---@field every integer
---@field start? integer | nil
---@field until? integer | nil

---@class zonemesh.ScheduleListReply
---@field next string | nil
---@field schedules (zonemesh.ScheduleListReplySchedules1 | zonemesh.ScheduleListReplySchedules2)[]

---@class zonemesh.ScoreRankRequest
---@field around? integer | nil
---@field board string
---@field player string | integer

---@class zonemesh.ScoreRankReplyScores
---@field name string | nil
---@field player string
---@field rank integer
---@field score number

---@class zonemesh.ScoreRankReply
---@field count integer
---@field rank integer | nil
---@field score number | nil
---@field scores zonemesh.ScoreRankReplyScores[]

---@class zonemesh.ScoreRemoveRequest
---@field board string
---@field player string | integer

---@class zonemesh.ScoreRemoveReply
---@field removed boolean

---@class zonemesh.ScoreSetRequest
---@field board string
---@field keep? "highest" | "lowest" | "latest" | "sum" | nil
---@field player string | integer
---@field score number

---@class zonemesh.ScoreSetReply
---@field rank integer
---@field score number

---@class zonemesh.ScoreTopRequest
---@field after? integer | nil
---@field board string
---@field limit? integer | nil

---@class zonemesh.ScoreTopReplyScores
---@field name string | nil
---@field player string
---@field rank integer
---@field score number

---@class zonemesh.ScoreTopReply
---@field count integer
---@field next integer | nil
---@field scores zonemesh.ScoreTopReplyScores[]

---@class zonemesh.SharedExportRequest
---@field after? string | nil

---@class zonemesh.SharedExportReply
---@field entries any[]
---@field next string | nil

---@class zonemesh.SharedImportRequest
---@field entries any[]

---@class zonemesh.SharedImportReply
---@field count integer
---@field elsewhere integer
---@field ended integer
---@field expired integer

---@class zonemesh.SharedListRequest
---@field after? string | nil
---@field of "boards" | "markets"

---@class zonemesh.SharedListReply
---@field names string[]
---@field next string | nil

---@class zonemesh.ShopBuyRequest
---@field count? integer | nil
---@field epoch integer
---@field item? string | nil
---@field kind string
---@field map? string | nil
---@field player string | integer
---@field shop? string | nil
---@field x? integer | nil
---@field y? integer | nil

---@class zonemesh.ShopBuyReplySlot
---@field point string
---@field valence integer

---@class zonemesh.ShopBuyReply
---@field coins integer
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item? string
---@field kind? string
---@field order integer
---@field pending boolean
---@field price integer
---@field slot? zonemesh.ShopBuyReplySlot | nil

---@class zonemesh.ShopListRequest
---@field after? string | nil
---@field limit? integer | nil
---@field map? string | nil
---@field shop? string | nil
---@field x? integer | nil
---@field y? integer | nil

---@class zonemesh.ShopListReplyItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.ShopListReplyItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field price integer | nil
---@field slot? zonemesh.ShopListReplyItemsSlot | nil
---@field standing? boolean

---@class zonemesh.ShopListReply
---@field items zonemesh.ShopListReplyItems[]
---@field next string | nil

---@class zonemesh.ShopSellRequest
---@field count? integer | nil
---@field epoch integer
---@field item string
---@field map? string | nil
---@field player string | integer
---@field shop? string | nil
---@field x? integer | nil
---@field y? integer | nil

---@class zonemesh.ShopSellReplySlot
---@field point string
---@field valence integer

---@class zonemesh.ShopSellReply
---@field coins integer
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item? string
---@field kind? string
---@field order integer
---@field pending boolean
---@field price integer
---@field slot? zonemesh.ShopSellReplySlot | nil

---@class zonemesh.SignInRequest
---@field heartbeat? integer | nil
---@field role "zone" | "operator"
---@field run_id? string | nil
---@field texts? boolean | nil
---@field token string

---@class zonemesh.SignInReplyTimeouts
---@field handshake integer
---@field recall integer
---@field resume integer
---@field ticket integer

---@class zonemesh.SignInReply
---@field node string
---@field protocol integer
---@field time integer
---@field timeouts zonemesh.SignInReplyTimeouts
---@field version string

---@class zonemesh.SpeakRequest
---@field channel? string | nil
---@field keep? boolean | nil
---@field key? any
---@field plain? boolean | nil
---@field player string | integer
---@field speech string
---@field vol? "shout" | "talk" | "whisper" | nil

---@class zonemesh.SpeakReply
---@field text? string | nil

---@class zonemesh.StartEventRequest
---@field epoch integer
---@field moniker string
---@field player string | integer

---@class zonemesh.StartEventReply
---@field moniker string
---@field started integer

---@class zonemesh.SubscribeRequest
---@field after? integer | nil
---@field channel string

---@class zonemesh.SubscribeReply
---@field seq integer

---@class zonemesh.TemplateRestartRequest
---@field deadline integer
---@field except? string[]
---@field node? string | nil
---@field template string

---@class zonemesh.TemplateRestartReply
---@field stopped integer
---@field warned integer

---@class zonemesh.TicketIssueRequest
---@field data? any
---@field fallback? string[]
---@field map? string | nil
---@field name? string | nil
---@field near? string | integer | nil
---@field player string | integer
---@field world? string | nil
---@field x? number | nil
---@field y? number | nil
---@field z? number | nil

---@class zonemesh.TicketIssueReply
---@field address string
---@field link? string | nil
---@field player string
---@field ticket string
---@field world string

---@class zonemesh.TraceRequest
---@field world string

---@class zonemesh.TraceReply

---@class zonemesh.UnscheduleRequest
---@field name string

---@class zonemesh.UnscheduleReply
---@field removed boolean

---@class zonemesh.UnsubscribeRequest
---@field channel string

---@class zonemesh.UnsubscribeReply

---@class zonemesh.VaultAdoptRequest
---@field dry_run? boolean | nil
---@field go_back? boolean | nil

---@class zonemesh.VaultAdoptReply
---@field changed boolean
---@field replaces string | nil
---@field store string

---@class zonemesh.WorldAnswerRequest
---@field call integer
---@field data any

---@class zonemesh.WorldAnswerReply

---@class zonemesh.WorldCallRequest
---@field data any
---@field world string

---@class zonemesh.WorldCallReply
---@field data any

---@class zonemesh.WorldListRequest
---@field after? string | nil
---@field limit? integer | nil

---@class zonemesh.WorldListReplyWorlds
---@field address string
---@field capacity integer | nil
---@field copy_of? string | nil
---@field meta any
---@field node string
---@field online integer
---@field world string

---@class zonemesh.WorldListReply
---@field next string | nil
---@field worlds zonemesh.WorldListReplyWorlds[]

---@class zonemesh.WorldLoadRequest
---@field world string

---@class zonemesh.WorldLoadReply
---@field state any
---@field version integer

---@class zonemesh.WorldRegisterRequest
---@field address? string | nil
---@field admit? "all" | "ask" | "none" | nil
---@field allow? (string | integer)[] | nil
---@field capacity? integer | nil
---@field claim_by_player? boolean | nil
---@field copy_of? string | nil
---@field fallback? string[] | nil
---@field link? string | nil
---@field login? boolean | nil
---@field meta? any
---@field replace? boolean | nil
---@field transient? boolean | nil
---@field world string

---@class zonemesh.WorldRegisterReplyPlayers
---@field epoch integer
---@field player string

---@class zonemesh.WorldRegisterReply
---@field players zonemesh.WorldRegisterReplyPlayers[]

---@class zonemesh.WorldResolveRequest
---@field start? boolean | nil
---@field world string

---@class zonemesh.WorldResolveReply
---@field address string
---@field capacity integer | nil
---@field copy_of? string | nil
---@field meta any
---@field node string
---@field online integer
---@field world string

---@class zonemesh.WorldRestartRequest
---@field deadline integer
---@field world string

---@class zonemesh.WorldRestartReply
---@field address string
---@field node string
---@field world string

---@class zonemesh.WorldSaveRequest
---@field state any
---@field version integer
---@field world string

---@class zonemesh.WorldSaveReply
---@field version integer

---@class zonemesh.WorldStartRequest
---@field allow? (string | integer)[] | nil
---@field key string
---@field params? any
---@field template string

---@class zonemesh.WorldStartReply
---@field address string
---@field node string
---@field world string

---@class zonemesh.WorldStopRequest
---@field world string

---@class zonemesh.WorldStopReply

---@class zonemesh.WorldUnregisterRequest
---@field world string

---@class zonemesh.WorldUnregisterReply

---@class zonemesh.WorldUpdateRequest
---@field address? string | nil
---@field admit? "all" | "ask" | "none" | nil
---@field allow? (string | integer)[] | nil
---@field capacity? integer | nil
---@field claim_by_player? boolean | nil
---@field copy_of? string | nil
---@field fallback? string[] | nil
---@field link? string | nil
---@field login? boolean | nil
---@field meta? any
---@field replace? boolean | nil
---@field transient? boolean | nil
---@field world string

---@class zonemesh.WorldUpdateReply

---@class zonemesh.WtlRequestCourseEndPoint
---@field x number
---@field y number
---@field z number

---@class zonemesh.WtlRequestCourseStartPoint
---@field x number
---@field y number
---@field z number

---@class zonemesh.WtlRequestCourse
---@field endPoint zonemesh.WtlRequestCourseEndPoint
---@field speed? number
---@field startPoint zonemesh.WtlRequestCourseStartPoint
---@field startTime number

---@class zonemesh.WtlRequest
---@field course zonemesh.WtlRequestCourse
---@field facing? number | string | nil
---@field player string | integer

---@class zonemesh.WtlReply

---@class zonemesh.PlayerFindManyRequest
---@field players (string | integer)[]

---@class zonemesh.PlayerFindManyReplyPlayers
---@field name string
---@field node string
---@field player string
---@field world string

---@class zonemesh.PlayerFindManyReply
---@field players zonemesh.PlayerFindManyReplyPlayers[]

---@class zonemesh.ScheduleTaskRequest
---@field at? integer | nil
---@field data? any
---@field every? integer | nil
---@field name string
---@field start? integer | nil
---@field until? integer | nil
---@field world string

---@class zonemesh.ScheduleTaskReply
---@field due integer | nil

---@class zonemesh.CallEvent
---@field call integer
---@field data any
---@field from "call"
---@field world string

---@class zonemesh.CourseEndEvent
---@field channel string
---@field from "course-end"
---@field player string
---@field seq integer
---@field world string

---@class zonemesh.D3EventCoursePoints
---@field x number
---@field y number
---@field z number

---@class zonemesh.D3EventCourse
---@field points zonemesh.D3EventCoursePoints[]
---@field speed number
---@field startTime number

---@class zonemesh.D3Event
---@field channel string
---@field course zonemesh.D3EventCourse
---@field facing number | nil
---@field from "d3"
---@field name string
---@field player string
---@field seq integer
---@field world string

---@class zonemesh.DrainCancelledEvent
---@field from "drain-cancelled"
---@field node string

---@class zonemesh.DrainingEvent
---@field deadline? integer | nil
---@field from "draining"
---@field node string

---@class zonemesh.EvictEvent
---@field by_login boolean
---@field deadline? integer | nil
---@field epoch integer
---@field from "evict"
---@field player string
---@field reason "kicked" | "superseded"
---@field world string

---@class zonemesh.GapEvent
---@field channel string
---@field from "gap"
---@field node string
---@field prefix? string
---@field seq integer

---@class zonemesh.GiftEventItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.GiftEventItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.GiftEventItemsSlot | nil

---@class zonemesh.GiftEvent
---@field coins? integer
---@field currencies? table<string, integer>
---@field data? any
---@field epoch integer
---@field from "gift"
---@field items? zonemesh.GiftEventItems[]
---@field mail integer
---@field offer? integer | nil
---@field order? integer | nil
---@field player string
---@field returned? "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | nil
---@field sender string | nil
---@field sent_at integer
---@field to? string | nil
---@field world string

---@class zonemesh.HandshakeEventPlayers
---@field name string
---@field player string

---@class zonemesh.HandshakeEvent
---@field data any
---@field from "handshake"
---@field from_world string | nil
---@field handoff integer
---@field players zonemesh.HandshakeEventPlayers[]
---@field world string

---@class zonemesh.LineLapsedEvent
---@field from "line-lapsed"
---@field players string[]
---@field world string

---@class zonemesh.LineProgressEvent
---@field from "line-progress"
---@field players string[]
---@field position integer
---@field world string

---@class zonemesh.LineReadyEvent
---@field deadline integer
---@field from "line-ready"
---@field players string[]
---@field world string

---@class zonemesh.MailEventItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.MailEventItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.MailEventItemsSlot | nil

---@class zonemesh.MailEvent
---@field coins? integer
---@field currencies? table<string, integer>
---@field data? any
---@field epoch integer
---@field from "mail"
---@field items? zonemesh.MailEventItems[]
---@field mail integer
---@field offer? integer | nil
---@field order? integer | nil
---@field player string
---@field returned? "no-such-player" | "mailbox-full" | "cancelled" | "shop-full" | "sold-out" | "expired" | "no-such-shop" | "unsent" | nil
---@field sender string | nil
---@field sent_at integer
---@field to? string | nil
---@field world string

---@class zonemesh.MapPlaceEvent
---@field channel string
---@field data any
---@field from "map-place"
---@field kind "object" | "creature" | nil
---@field map string
---@field seq integer
---@field thing string
---@field x integer
---@field y integer

---@class zonemesh.MapRedrawnEvent
---@field channel string
---@field from "map-redrawn"
---@field map string
---@field seq integer

---@class zonemesh.MapRegionEvent
---@field channel string
---@field from "map-region"
---@field height integer
---@field map string
---@field seq integer
---@field width integer
---@field world string
---@field x integer
---@field y integer

---@class zonemesh.MapRemoveEvent
---@field channel string
---@field data any
---@field from "map-remove"
---@field kind "object" | "creature" | nil
---@field map string
---@field seq integer
---@field thing string
---@field x integer
---@field y integer

---@class zonemesh.MapSetEventCells
---@field coin? number | nil
---@field desc? string | nil
---@field image? string | nil
---@field item? number | nil
---@field monster? integer | nil
---@field name? string | nil
---@field player? integer | nil
---@field type? integer | nil
---@field x integer
---@field y integer

---@class zonemesh.MapSetEvent
---@field cells zonemesh.MapSetEventCells[]
---@field channel string
---@field from "map-set"
---@field map string
---@field seq integer

---@class zonemesh.MapTerrainEvent
---@field channel string
---@field from "map-terrain"
---@field map string
---@field seq integer
---@field types integer[]
---@field width integer
---@field x integer
---@field y integer

---@class zonemesh.MapUnregionEvent
---@field channel string
---@field from "map-unregion"
---@field map string
---@field seq integer
---@field world string

---@class zonemesh.MatchFailedEvent
---@field from "match-failed"
---@field message string
---@field players string[]
---@field queue string
---@field reason "already-finished" | "already-matched" | "already-online" | "already-queued" | "already-started" | "bad-config" | "bad-credentials" | "bad-frame" | "bad-request" | "bad-ticket" | "banned" | "blocked" | "busy" | "cancelled" | "client-only" | "conflict" | "forbidden" | "frame-too-large" | "heartbeat-timeout" | "impassable" | "in-transit" | "muted" | "name-taken" | "no-catalogue" | "no-power" | "no-room" | "no-slot" | "no-such-item" | "no-such-mail" | "no-such-map" | "no-such-offer" | "no-such-player" | "no-such-queue" | "no-such-shop" | "no-such-template" | "no-such-version" | "no-such-world" | "no-vault" | "node-unreachable" | "not-allowed" | "not-enough-coins" | "not-enough-energy" | "not-for-sale" | "not-held" | "not-in-catalogue" | "not-online" | "not-queued" | "not-started" | "not-yours" | "over-limit" | "player-unreachable" | "refused" | "region-taken" | "replaced" | "sign-in-first" | "sign-in-timeout" | "slow-consumer" | "sold-out" | "start-failed" | "timeout" | "too-heavy" | "too-large" | "unknown-command" | "vault-unreachable" | "world-full" | "world-taken" | "world-unreachable"

---@class zonemesh.MatchFoundEvent
---@field address string
---@field from "match-found"
---@field node string
---@field players string[]
---@field queue string
---@field world string
---@field yours string[]

---@class zonemesh.MessageEvent
---@field channel string
---@field data any
---@field from "message"
---@field line? integer | nil
---@field seq integer

---@class zonemesh.NodeDownEvent
---@field channel string
---@field from "node-down"
---@field node string
---@field seq integer

---@class zonemesh.NodeUpEvent
---@field channel string
---@field from "node-up"
---@field node string
---@field seq integer

---@class zonemesh.PlayerMovedEvent
---@field channel string
---@field epoch integer
---@field from "player-moved"
---@field name string
---@field node string
---@field player string
---@field seq integer
---@field world string

---@class zonemesh.PlayerOfflineEvent
---@field channel string
---@field epoch integer
---@field from "player-offline"
---@field name string
---@field node string
---@field player string
---@field seq integer
---@field world string

---@class zonemesh.PlayerOnlineEvent
---@field channel string
---@field epoch integer
---@field from "player-online"
---@field name string
---@field node string
---@field player string
---@field seq integer
---@field world string

---@class zonemesh.RecordEvent
---@field channel string
---@field expires_at? integer | nil
---@field from "record"
---@field key string
---@field prefix? string
---@field reason? string | nil
---@field seq integer
---@field value any
---@field version integer

---@class zonemesh.SpeechEvent
---@field channel string
---@field from "speech"
---@field key any
---@field line? integer | nil
---@field name string
---@field player string
---@field seq integer
---@field speech string
---@field vol "shout" | "talk" | "whisper"
---@field world string

---@class zonemesh.TaskEvent
---@field data any
---@field due integer
---@field from "task"
---@field missed? integer | nil
---@field name string
---@field task integer
---@field world string

---@class zonemesh.TickEvent
---@field channel string
---@field data any
---@field due integer
---@field from "tick"
---@field missed? integer | nil
---@field name string
---@field seq integer

---@class zonemesh.TraceEvent
---@field direction "in" | "out"
---@field from "trace"
---@field packet any
---@field world string

---@class zonemesh.VaultAwayEvent
---@field from "vault-away"
---@field node string
---@field saves_wait boolean

---@class zonemesh.VaultBackEvent
---@field from "vault-back"
---@field node string

---@class zonemesh.WallEvent
---@field from "wall"
---@field speech string

---@class zonemesh.WhisperEvent
---@field from "whisper"
---@field name string
---@field player string
---@field speech string
---@field to string

---@class zonemesh.WorldDownEvent
---@field channel string
---@field from "world-down"
---@field node string
---@field seq integer
---@field world string

---@class zonemesh.WorldReplacedEvent
---@field from "world-replaced"
---@field world string

---@class zonemesh.WorldRestartingEvent
---@field deadline integer
---@field from "world-restarting"
---@field world string

---@class zonemesh.WorldStoppingEvent
---@field deadline integer
---@field from "world-stopping"
---@field world string

---@class zonemesh.WorldSupersededEvent
---@field from "world-superseded"
---@field world string

---@class zonemesh.WorldUpEvent
---@field channel string
---@field from "world-up"
---@field node string
---@field seq integer
---@field world string

---@class zonemesh.WtlEventCourseEndPoint
---@field x number
---@field y number
---@field z number

---@class zonemesh.WtlEventCourseStartPoint
---@field x number
---@field y number
---@field z number

---@class zonemesh.WtlEventCourse
---@field endPoint zonemesh.WtlEventCourseEndPoint
---@field speed number
---@field startPoint zonemesh.WtlEventCourseStartPoint
---@field startTime number

---@class zonemesh.WtlEvent
---@field channel string
---@field course zonemesh.WtlEventCourse
---@field facing number | nil
---@field from "wtl"
---@field name string
---@field player string
---@field seq integer
---@field world string

---@class zonemesh.FailureItemsSlot
---@field point string
---@field valence integer

---@class zonemesh.FailureItems
---@field count? integer | nil
---@field data? any
---@field energy? string | nil
---@field item string
---@field kind string
---@field slot? zonemesh.FailureItemsSlot | nil

---@class zonemesh.FailureRecords
---@field expires_at? integer | nil
---@field key string
---@field value any
---@field version integer

---@class zonemesh.Failure
---@field amount? integer
---@field capacity? integer
---@field coins? integer
---@field container? string
---@field count? integer
---@field currency? string
---@field draining? boolean
---@field energy? string
---@field error string
---@field id? string | number | nil
---@field items? zonemesh.FailureItems[]
---@field limit? string
---@field login? string | nil
---@field map? string
---@field message string
---@field player? string
---@field players? string[]
---@field queue? string
---@field reason? string | nil
---@field records? zonemesh.FailureRecords[]
---@field retry_in? integer
---@field saved_at? integer | nil
---@field state? any
---@field stopping? boolean
---@field tasks? integer[]
---@field things? string[]
---@field until? integer | nil
---@field version? integer
---@field waiting? integer
---@field weight? integer
---@field world? string | nil
---@field x? integer
---@field y? integer

---@class zonemesh.Overloads
---@field call fun(self, command: "audit", fields?: zonemesh.AuditRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.AuditReply>
---@field call fun(self, command: "avatar-set", fields?: zonemesh.AvatarSetRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.AvatarSetReply>
---@field call fun(self, command: "board-remove", fields?: zonemesh.BoardRemoveRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.BoardRemoveReply>
---@field call fun(self, command: "channel-history", fields?: zonemesh.ChannelHistoryRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ChannelHistoryReply>
---@field call fun(self, command: "claim", fields?: zonemesh.ClaimRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ClaimReply>
---@field call fun(self, command: "coins-grant", fields?: zonemesh.CoinsGrantRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.CoinsGrantReply>
---@field call fun(self, command: "coins-take", fields?: zonemesh.CoinsTakeRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.CoinsTakeReply>
---@field call fun(self, command: "commit", fields?: zonemesh.CommitRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.CommitReply>
---@field call fun(self, command: "container-get", fields?: zonemesh.ContainerGetRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ContainerGetReply>
---@field call fun(self, command: "d", fields?: zonemesh.DRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.DReply>
---@field call fun(self, command: "d3", fields?: zonemesh.D3Request, options?: { durable: boolean }): zonemesh.Request<zonemesh.D3Reply>
---@field call fun(self, command: "drain", fields?: zonemesh.DrainRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.DrainReply>
---@field call fun(self, command: "end-event", fields?: zonemesh.EndEventRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.EndEventReply>
---@field call fun(self, command: "handoff", fields?: zonemesh.HandoffRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.HandoffReply>
---@field call fun(self, command: "handoff-party", fields?: zonemesh.HandoffPartyRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.HandoffPartyReply>
---@field call fun(self, command: "handshake-answer", fields?: zonemesh.HandshakeAnswerRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.HandshakeAnswerReply>
---@field call fun(self, command: "instance-list", fields?: zonemesh.InstanceListRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.InstanceListReply>
---@field call fun(self, command: "instance-log", fields?: zonemesh.InstanceLogRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.InstanceLogReply>
---@field call fun(self, command: "inventory", fields?: zonemesh.InventoryRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.InventoryReply>
---@field call fun(self, command: "item-create", fields?: zonemesh.ItemCreateRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ItemCreateReply>
---@field call fun(self, command: "item-destroy", fields?: zonemesh.ItemDestroyRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ItemDestroyReply>
---@field call fun(self, command: "item-give", fields?: zonemesh.ItemGiveRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ItemGiveReply>
---@field call fun(self, command: "item-recharge", fields?: zonemesh.ItemRechargeRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ItemRechargeReply>
---@field call fun(self, command: "item-take-off", fields?: zonemesh.ItemTakeOffRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ItemTakeOffReply>
---@field call fun(self, command: "item-use", fields?: zonemesh.ItemUseRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ItemUseReply>
---@field call fun(self, command: "item-wear", fields?: zonemesh.ItemWearRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ItemWearReply>
---@field call fun(self, command: "ledger", fields?: zonemesh.LedgerRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.LedgerReply>
---@field call fun(self, command: "line-join", fields?: zonemesh.LineJoinRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.LineJoinReply>
---@field call fun(self, command: "line-leave", fields?: zonemesh.LineLeaveRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.LineLeaveReply>
---@field call fun(self, command: "load", fields?: zonemesh.LoadRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.LoadReply>
---@field call fun(self, command: "login", fields?: zonemesh.LoginRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.LoginReply>
---@field call fun(self, command: "logout", fields?: zonemesh.LogoutRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.LogoutReply>
---@field call fun(self, command: "mail-send", fields?: zonemesh.MailSendRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MailSendReply>
---@field call fun(self, command: "map-create", fields?: zonemesh.MapCreateRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapCreateReply>
---@field call fun(self, command: "map-delete", fields?: zonemesh.MapDeleteRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapDeleteReply>
---@field call fun(self, command: "map-export", fields?: zonemesh.MapExportRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapExportReply>
---@field call fun(self, command: "map-import", fields?: zonemesh.MapImportRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapImportReply>
---@field call fun(self, command: "map-info", fields?: zonemesh.MapInfoRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapInfoReply>
---@field call fun(self, command: "map-list", fields?: zonemesh.MapListRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapListReply>
---@field call fun(self, command: "map-locate", fields?: zonemesh.MapLocateRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapLocateReply>
---@field call fun(self, command: "map-place", fields?: zonemesh.MapPlaceRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapPlaceReply>
---@field call fun(self, command: "map-region", fields?: zonemesh.MapRegionRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapRegionReply>
---@field call fun(self, command: "map-remove", fields?: zonemesh.MapRemoveRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapRemoveReply>
---@field call fun(self, command: "map-set", fields?: zonemesh.MapSetRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapSetReply>
---@field call fun(self, command: "map-terrain", fields?: zonemesh.MapTerrainRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapTerrainReply>
---@field call fun(self, command: "map-unregion", fields?: zonemesh.MapUnregionRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapUnregionReply>
---@field call fun(self, command: "map-view", fields?: zonemesh.MapViewRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MapViewReply>
---@field call fun(self, command: "match-cancel", fields?: zonemesh.MatchCancelRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MatchCancelReply>
---@field call fun(self, command: "match-join", fields?: zonemesh.MatchJoinRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MatchJoinReply>
---@field call fun(self, command: "mesh-status", fields?: zonemesh.MeshStatusRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.MeshStatusReply>
---@field call fun(self, command: "offer-accept", fields?: zonemesh.OfferAcceptRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.OfferAcceptReply>
---@field call fun(self, command: "offer-cancel", fields?: zonemesh.OfferCancelRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.OfferCancelReply>
---@field call fun(self, command: "offer-create", fields?: zonemesh.OfferCreateRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.OfferCreateReply>
---@field call fun(self, command: "offer-list", fields?: zonemesh.OfferListRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.OfferListReply>
---@field call fun(self, command: "operator-log", fields?: zonemesh.OperatorLogRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.OperatorLogReply>
---@field call fun(self, command: "peer-forget", fields?: zonemesh.PeerForgetRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PeerForgetReply>
---@field call fun(self, command: "ping", fields?: zonemesh.PingRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PingReply>
---@field call fun(self, command: "player-ban", fields?: zonemesh.PlayerBanRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerBanReply>
---@field call fun(self, command: "player-belongings", fields?: zonemesh.PlayerBelongingsRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerBelongingsReply>
---@field call fun(self, command: "player-delete", fields?: zonemesh.PlayerDeleteRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerDeleteReply>
---@field call fun(self, command: "player-export", fields?: zonemesh.PlayerExportRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerExportReply>
---@field call fun(self, command: "player-find", fields?: zonemesh.PlayerFindRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerFindReply>
---@field call fun(self, command: "player-get", fields?: zonemesh.PlayerGetRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerGetReply>
---@field call fun(self, command: "player-history", fields?: zonemesh.PlayerHistoryRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerHistoryReply>
---@field call fun(self, command: "player-kick", fields?: zonemesh.PlayerKickRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerKickReply>
---@field call fun(self, command: "player-list", fields?: zonemesh.PlayerListRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerListReply>
---@field call fun(self, command: "player-lookup", fields?: zonemesh.PlayerLookupRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerLookupReply>
---@field call fun(self, command: "player-mute", fields?: zonemesh.PlayerMuteRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerMuteReply>
---@field call fun(self, command: "player-position", fields?: zonemesh.PlayerPositionRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerPositionReply>
---@field call fun(self, command: "player-put", fields?: zonemesh.PlayerPutRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerPutReply>
---@field call fun(self, command: "player-rollback", fields?: zonemesh.PlayerRollbackRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerRollbackReply>
---@field call fun(self, command: "player-search", fields?: zonemesh.PlayerSearchRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerSearchReply>
---@field call fun(self, command: "player-unban", fields?: zonemesh.PlayerUnbanRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerUnbanReply>
---@field call fun(self, command: "player-unmute", fields?: zonemesh.PlayerUnmuteRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerUnmuteReply>
---@field call fun(self, command: "publish", fields?: zonemesh.PublishRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PublishReply>
---@field call fun(self, command: "quarantine-list", fields?: zonemesh.QuarantineListRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.QuarantineListReply>
---@field call fun(self, command: "record-get", fields?: zonemesh.RecordGetRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.RecordGetReply>
---@field call fun(self, command: "record-list", fields?: zonemesh.RecordListRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.RecordListReply>
---@field call fun(self, command: "record-unwatch", fields?: zonemesh.RecordUnwatchRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.RecordUnwatchReply>
---@field call fun(self, command: "record-watch", fields?: zonemesh.RecordWatchRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.RecordWatchReply>
---@field call fun(self, command: "reload", fields?: zonemesh.ReloadRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ReloadReply>
---@field call fun(self, command: "save", fields?: zonemesh.SaveRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.SaveReply>
---@field call fun(self, command: "schedule", fields?: zonemesh.ScheduleRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ScheduleReply>
---@field call fun(self, command: "schedule-list", fields?: zonemesh.ScheduleListRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ScheduleListReply>
---@field call fun(self, command: "score-rank", fields?: zonemesh.ScoreRankRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ScoreRankReply>
---@field call fun(self, command: "score-remove", fields?: zonemesh.ScoreRemoveRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ScoreRemoveReply>
---@field call fun(self, command: "score-set", fields?: zonemesh.ScoreSetRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ScoreSetReply>
---@field call fun(self, command: "score-top", fields?: zonemesh.ScoreTopRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ScoreTopReply>
---@field call fun(self, command: "shared-export", fields?: zonemesh.SharedExportRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.SharedExportReply>
---@field call fun(self, command: "shared-import", fields?: zonemesh.SharedImportRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.SharedImportReply>
---@field call fun(self, command: "shared-list", fields?: zonemesh.SharedListRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.SharedListReply>
---@field call fun(self, command: "shop-buy", fields?: zonemesh.ShopBuyRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ShopBuyReply>
---@field call fun(self, command: "shop-list", fields?: zonemesh.ShopListRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ShopListReply>
---@field call fun(self, command: "shop-sell", fields?: zonemesh.ShopSellRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ShopSellReply>
---@field call fun(self, command: "sign-in", fields?: zonemesh.SignInRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.SignInReply>
---@field call fun(self, command: "speak", fields?: zonemesh.SpeakRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.SpeakReply>
---@field call fun(self, command: "start-event", fields?: zonemesh.StartEventRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.StartEventReply>
---@field call fun(self, command: "subscribe", fields?: zonemesh.SubscribeRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.SubscribeReply>
---@field call fun(self, command: "template-restart", fields?: zonemesh.TemplateRestartRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.TemplateRestartReply>
---@field call fun(self, command: "ticket-issue", fields?: zonemesh.TicketIssueRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.TicketIssueReply>
---@field call fun(self, command: "trace", fields?: zonemesh.TraceRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.TraceReply>
---@field call fun(self, command: "unschedule", fields?: zonemesh.UnscheduleRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.UnscheduleReply>
---@field call fun(self, command: "unsubscribe", fields?: zonemesh.UnsubscribeRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.UnsubscribeReply>
---@field call fun(self, command: "vault-adopt", fields?: zonemesh.VaultAdoptRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.VaultAdoptReply>
---@field call fun(self, command: "world-answer", fields?: zonemesh.WorldAnswerRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldAnswerReply>
---@field call fun(self, command: "world-call", fields?: zonemesh.WorldCallRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldCallReply>
---@field call fun(self, command: "world-list", fields?: zonemesh.WorldListRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldListReply>
---@field call fun(self, command: "world-load", fields?: zonemesh.WorldLoadRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldLoadReply>
---@field call fun(self, command: "world-register", fields?: zonemesh.WorldRegisterRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldRegisterReply>
---@field call fun(self, command: "world-resolve", fields?: zonemesh.WorldResolveRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldResolveReply>
---@field call fun(self, command: "world-restart", fields?: zonemesh.WorldRestartRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldRestartReply>
---@field call fun(self, command: "world-save", fields?: zonemesh.WorldSaveRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldSaveReply>
---@field call fun(self, command: "world-start", fields?: zonemesh.WorldStartRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldStartReply>
---@field call fun(self, command: "world-stop", fields?: zonemesh.WorldStopRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldStopReply>
---@field call fun(self, command: "world-unregister", fields?: zonemesh.WorldUnregisterRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldUnregisterReply>
---@field call fun(self, command: "world-update", fields?: zonemesh.WorldUpdateRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WorldUpdateReply>
---@field call fun(self, command: "wtl", fields?: zonemesh.WtlRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.WtlReply>
---@field call fun(self, command: "player-find", fields?: zonemesh.PlayerFindManyRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.PlayerFindManyReply>
---@field call fun(self, command: "schedule", fields?: zonemesh.ScheduleTaskRequest, options?: { durable: boolean }): zonemesh.Request<zonemesh.ScheduleTaskReply>
---@field on fun(self, event: "call", handler: fun(event: zonemesh.CallEvent)): fun()
---@field on fun(self, event: "course-end", handler: fun(event: zonemesh.CourseEndEvent)): fun()
---@field on fun(self, event: "d3", handler: fun(event: zonemesh.D3Event)): fun()
---@field on fun(self, event: "drain-cancelled", handler: fun(event: zonemesh.DrainCancelledEvent)): fun()
---@field on fun(self, event: "draining", handler: fun(event: zonemesh.DrainingEvent)): fun()
---@field on fun(self, event: "evict", handler: fun(event: zonemesh.EvictEvent)): fun()
---@field on fun(self, event: "gap", handler: fun(event: zonemesh.GapEvent)): fun()
---@field on fun(self, event: "gift", handler: fun(event: zonemesh.GiftEvent)): fun()
---@field on fun(self, event: "handshake", handler: fun(event: zonemesh.HandshakeEvent)): fun()
---@field on fun(self, event: "line-lapsed", handler: fun(event: zonemesh.LineLapsedEvent)): fun()
---@field on fun(self, event: "line-progress", handler: fun(event: zonemesh.LineProgressEvent)): fun()
---@field on fun(self, event: "line-ready", handler: fun(event: zonemesh.LineReadyEvent)): fun()
---@field on fun(self, event: "mail", handler: fun(event: zonemesh.MailEvent)): fun()
---@field on fun(self, event: "map-place", handler: fun(event: zonemesh.MapPlaceEvent)): fun()
---@field on fun(self, event: "map-redrawn", handler: fun(event: zonemesh.MapRedrawnEvent)): fun()
---@field on fun(self, event: "map-region", handler: fun(event: zonemesh.MapRegionEvent)): fun()
---@field on fun(self, event: "map-remove", handler: fun(event: zonemesh.MapRemoveEvent)): fun()
---@field on fun(self, event: "map-set", handler: fun(event: zonemesh.MapSetEvent)): fun()
---@field on fun(self, event: "map-terrain", handler: fun(event: zonemesh.MapTerrainEvent)): fun()
---@field on fun(self, event: "map-unregion", handler: fun(event: zonemesh.MapUnregionEvent)): fun()
---@field on fun(self, event: "match-failed", handler: fun(event: zonemesh.MatchFailedEvent)): fun()
---@field on fun(self, event: "match-found", handler: fun(event: zonemesh.MatchFoundEvent)): fun()
---@field on fun(self, event: "message", handler: fun(event: zonemesh.MessageEvent)): fun()
---@field on fun(self, event: "node-down", handler: fun(event: zonemesh.NodeDownEvent)): fun()
---@field on fun(self, event: "node-up", handler: fun(event: zonemesh.NodeUpEvent)): fun()
---@field on fun(self, event: "player-moved", handler: fun(event: zonemesh.PlayerMovedEvent)): fun()
---@field on fun(self, event: "player-offline", handler: fun(event: zonemesh.PlayerOfflineEvent)): fun()
---@field on fun(self, event: "player-online", handler: fun(event: zonemesh.PlayerOnlineEvent)): fun()
---@field on fun(self, event: "record", handler: fun(event: zonemesh.RecordEvent)): fun()
---@field on fun(self, event: "speech", handler: fun(event: zonemesh.SpeechEvent)): fun()
---@field on fun(self, event: "task", handler: fun(event: zonemesh.TaskEvent)): fun()
---@field on fun(self, event: "tick", handler: fun(event: zonemesh.TickEvent)): fun()
---@field on fun(self, event: "trace", handler: fun(event: zonemesh.TraceEvent)): fun()
---@field on fun(self, event: "vault-away", handler: fun(event: zonemesh.VaultAwayEvent)): fun()
---@field on fun(self, event: "vault-back", handler: fun(event: zonemesh.VaultBackEvent)): fun()
---@field on fun(self, event: "wall", handler: fun(event: zonemesh.WallEvent)): fun()
---@field on fun(self, event: "whisper", handler: fun(event: zonemesh.WhisperEvent)): fun()
---@field on fun(self, event: "world-down", handler: fun(event: zonemesh.WorldDownEvent)): fun()
---@field on fun(self, event: "world-replaced", handler: fun(event: zonemesh.WorldReplacedEvent)): fun()
---@field on fun(self, event: "world-restarting", handler: fun(event: zonemesh.WorldRestartingEvent)): fun()
---@field on fun(self, event: "world-stopping", handler: fun(event: zonemesh.WorldStoppingEvent)): fun()
---@field on fun(self, event: "world-superseded", handler: fun(event: zonemesh.WorldSupersededEvent)): fun()
---@field on fun(self, event: "world-up", handler: fun(event: zonemesh.WorldUpEvent)): fun()
---@field on fun(self, event: "wtl", handler: fun(event: zonemesh.WtlEvent)): fun()
---@field on fun(self, event: "player-lost", handler: fun(event: zonemesh.PlayerLostEvent)): fun()
---@field on fun(self, event: "world-lost", handler: fun(event: zonemesh.WorldLostEvent)): fun()
---@field on fun(self, event: "disconnected", handler: fun(event: zonemesh.DisconnectedEvent)): fun()
---@field on fun(self, event: "resumed", handler: fun(event: zonemesh.ResumedEvent)): fun()
---@field on fun(self, event: "node-silent", handler: fun(event: zonemesh.NodeSilentEvent)): fun()
---@field on fun(self, event: "node-back", handler: fun(event: zonemesh.NodeBackEvent)): fun()

-- The commands that wait for the disk only if they have an `op`.
return { unrecorded = { "handshake-answer", "publish", "speak", "world-answer", "world-call" } }
