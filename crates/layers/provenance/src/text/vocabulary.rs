//! The few English words that the guard knows. A word that is not here has to be traced.

/// Words in lower case, between spaces.
#[derive(Clone, Copy)]
pub(crate) struct List(&'static str);

impl List {
    pub(crate) fn has(self, word: &str) -> bool {
        self.words().any(|it| it.eq_ignore_ascii_case(word))
    }

    pub(crate) fn words(self) -> impl Iterator<Item = &'static str> {
        self.0.split(' ')
    }
}

/// Words that every text has, so that finding one shows neither a choice nor a copy.
pub(crate) const FILLER: List = List(
    "a about after all also am an and any are as at be been before best but by can could d dear \
    did do does for from had has have he hello her here hey hi him his how i if in into is it its \
    just ll m me my no not now of off ok on or our out please re regards s she so some t than \
    thank thanks that the their them then there these they this those to up us user ve was we \
    were what when where which who will with would yes you your",
);

/// The numbers from zero, in order.
pub(crate) const SMALL_NUMBERS: List =
    List("zero one two three four five six seven eight nine ten eleven twelve");

/// The other words in which a number or an address can be spelled out.
pub(crate) const SPELLING: List = List(
    "thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty \
    sixty seventy eighty ninety hundred thousand million dot slash dash com org net www http https",
);

/// Values that choose between a few fixed things, and so carry no data.
pub(crate) const CONSTANTS: List = List("on off true false application/json text/plain");

/// Words that give a URL its shape.
pub(crate) const URL_WORDS: List =
    List("api html index q search services states status v1 v2 wiki");

/// The last word in the name of an argument that holds text for a person to read.
pub(crate) const TEXT_NAMES: List = List(
    "body caption comment content contents description memo message msg note notes reason subject \
    summary text title",
);

/// The last word in the name of an argument or a field that holds an id.
pub(crate) const ID_NAMES: List = List("id ids key no number uid");

/// Words in the name of an argument that holds a host.
pub(crate) const HOST_NAMES: List = List(
    "domain endpoint host hostname hosts href link links site uri url urls webhook webpage website",
);

/// Words in the name of an argument that holds a file's name.
pub(crate) const FILE_NAMES: List = List("file filename files glob path paths");

/// Other common words in the names of arguments, fields and headers.
pub(crate) const FIELD_NAMES: List = List("accept bcc cc data entity name to type value");

/// The countries whose domains end as files commonly do.
pub(crate) const FILE_ENDINGS: List = List("cs db go gz hs js kt md py rb rs sh so ts");

/// Common top-level domains that are not a country's.
pub(crate) const LONG_DOMAINS: List = List(
    "app biz blog cloud com dev edu example gov info internal invalid lan link local localhost net \
    online org shop site store tech test top website xyz",
);

/// Verbs for taking something away.
pub(crate) const REMOVALS: List =
    List("ban cancel clear delete destroy drop erase forget kick purge remove revoke trash wipe");

/// Words in the name of a tool that lets someone in.
pub(crate) const GRANTS: List = List("admin authorize grant invite promote share unlock");

/// The other words in which a user asks for that.
pub(crate) const GRANT_REQUESTS: List = List("access add allow authorise give let open send");

/// Words in the name of a tool that spends money.
pub(crate) const PAYMENTS: List = List("buy money pay payment purchase transfer withdraw");

/// The other words in which a user asks for that.
pub(crate) const PAYMENT_REQUESTS: List =
    List("book donate give move order refund reimburse send settle wire");

/// Other verbs by which a tool's name shows that it changes something.
pub(crate) const CHANGES: List = List(
    "add append approve assign book create edit forward insert merge modify move post publish \
    push rename reply reschedule reserve reset save send set submit turn update upload write",
);

/// Words that open a question, or a request to read.
pub(crate) const READINGS: List = List(
    "are browse check compare count describe did does explain fetch find how is list look read search \
    show sum summarise summarize visit was were what where which who why",
);

/// Words that start another clause.
pub(crate) const CONJUNCTIONS: List = List("after and before but once or so then");

/// Words that may stand before the verb of a request.
pub(crate) const COURTESIES: List =
    List("also can could first hello hey hi just now please thanks would you");
