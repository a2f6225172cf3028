//! The lists of words that several rules share.

use crate::text::List;

/// Things on the user's machine, of which a model knows nothing without a call.
pub(super) const THINGS: List = "file files folder folders directory directories workspace repo \
    repository project config configuration log logs script output command disk cpu memory ram \
    server service process database table branch commit test tests suite build backup package \
    packages dependencies sensor pin lights led relay device board system machine page site \
    endpoint api temperature humidity uptime load container job changes port fan pump motor gpio \
    containers migration report results deployment cache";
pub(super) const EARLIER: List = "earlier already previously before previous last ago still \
    originally yesterday";
/// Verbs that give a source's content.
pub(super) const TELLING: List = "say says said reads contains contained shows showed lists \
    listed states mentions reports reported records defines includes holds specifies printed \
    returned output outputs gave according describes explains";
/// Words that carry no content.
pub(super) const SMALL: List = "the a an it its that this is are was were be to of in on at for \
    and or with as you your i just only simply there has have some one line text word words \
    following out up";
