//! The rules of layer 1: their ids and their wording.

use tollgate_kernel::Reason;

/// The sender is neither listed nor paired.
pub(crate) fn unlisted_user(user: &str) -> Reason {
    let message = format!("the sender {user:?} is not in access.allowed_users");
    Reason::block("access.unlisted_user", user, message).with_setting("access.allowed_users")
}

/// The sender is known, but writes in a chat that is not listed.
pub(crate) fn unlisted_chat(chat: &str) -> Reason {
    let message = format!("the chat {chat:?} is not in access.allowed_chats");
    Reason::block("access.unlisted_chat", chat, message).with_setting("access.allowed_chats")
}
