//! What a person may see of the others, and what a role keeps apart.

use tollgate_kernel::{Error, Sender};
use tollgate_roles::{Role, Roles};

use crate::Inbox;

impl Inbox {
    /// The roles, which say what each sender may use.
    pub fn roles(&self) -> &Roles {
        self.briefing.roles()
    }

    /// Whether this is the operator, or an approver whom no role limits.
    pub fn sees_all(&self, viewer: &Sender) -> bool {
        self.roles().of(viewer).is_none() && self.check_approver(viewer).is_ok()
    }

    /// The conversation that a sender's turns really belong to. In a group each role has its own,
    /// since a session holds results and jobs that the chat never saw.
    pub fn conversation_of(&self, conversation: &str, sender: &Sender) -> String {
        let is_in_group = sender.chat.is_some() && sender.chat != sender.user;
        let is_chats_own = conversation.split(':').next() == Some(&sender.channel);
        match self.roles().of(sender) {
            Some(role) if is_in_group && is_chats_own => format!("{conversation}#{}", role.name()),
            _ => conversation.into(),
        }
    }

    /// Fails if a role keeps `person` from answering the questions of `asker`. A member would
    /// otherwise lift their own limits, or read in a question what they may not read in a file.
    pub(crate) fn check_role_may_answer(
        &self,
        person: &Sender,
        asker: &Sender,
    ) -> Result<(), Error> {
        let Some(role) = self.roles().of(person) else {
            return Ok(());
        };
        self.check_approver(person)?;
        if self.roles().of(asker).map(Role::name) != Some(role.name()) {
            return Err(Error::new(format!(
                "an approver in the role {:?} answers only for that role",
                role.name()
            )));
        }
        Ok(())
    }

    /// Fails for a role with paths. A checkpoint holds whatever changed during its turn, anywhere
    /// in the workspace.
    pub(crate) fn check_sees_checkpoints(&self, sender: &Sender) -> Result<(), Error> {
        match self.roles().of(sender) {
            Some(role) if role.paths.is_some() => Err(Error::new(format!(
                "a checkpoint covers the whole workspace, and you may touch only a part of it ({})",
                role.setting("paths")
            ))),
            _ => Ok(()),
        }
    }
}
