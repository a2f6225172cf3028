//! What a family says about one declared device.

use std::any::Any;

use tollgate_kernel::{Cancel, Error};

use crate::{Args, Cost, Declaration, Limiter, State};

/// One declared device. [`parse`](Self::parse) and what describes the device do no I/O.
pub trait Device: Send + Sync + 'static {
    /// What a call asks of it.
    type Operation: Send + Sync + 'static;

    /// Its name and risk.
    fn declaration(&self) -> &Declaration;

    /// Its limits, if it can be written.
    fn limiter(&self) -> Option<&Limiter>;

    /// What it is, in a few words.
    fn summary(&self) -> String;

    /// Why it cannot be declared beside `other`, such as that both are one pin.
    fn clash(&self, other: &Self) -> Option<String>
    where
        Self: Sized;

    /// Reads a call's arguments.
    fn parse(&self, args: &Args<'_>) -> Result<(Self::Operation, Cost), Error>;

    /// Refuses an operation that its declaration or its limits do not allow.
    fn judge(&self, operation: &Self::Operation) -> Result<(), Error>;

    /// Carries out an operation, and opens the device if it is not open yet.
    fn run(&self, operation: &Self::Operation, cancel: &Cancel) -> Result<String, Error>;

    /// Whether it could be used on this machine. It changes nothing.
    fn probe(&self) -> Result<(), Error>;

    /// What it is doing. It writes nothing.
    fn state(&self) -> Result<State, Error>;

    /// Sets what its simulated part reads or answers. Only called on a simulated machine.
    fn set(&self, value: &str) -> Result<(), Error>;

    /// Sends `request`, if there is one. Then it gives `take` each whole line that arrives, until
    /// that returns true.
    fn read_lines(
        &self,
        _request: Option<&str>,
        _take: &mut dyn FnMut(&str) -> bool,
        _cancel: &Cancel,
    ) -> Result<(), Error> {
        Err(self.declaration().error(&"it sends no lines"))
    }
}

pub(crate) type AnyOperation = Box<dyn Any + Send + Sync>;
pub(crate) type AnyDevice = dyn Device<Operation = AnyOperation>;

/// Hides a device's type, so that what the families share is compiled only once.
pub(crate) fn erase(device: impl Device) -> Box<AnyDevice> {
    Box::new(Erased(device))
}

struct Erased<D>(D);

impl<D: Device> Erased<D> {
    fn own<'a>(&self, operation: &'a AnyOperation) -> Result<&'a D::Operation, Error> {
        let own = operation.downcast_ref();
        own.ok_or_else(|| Error::new("the call was planned for another device"))
    }
}

impl<D: Device> Device for Erased<D> {
    type Operation = AnyOperation;

    fn declaration(&self) -> &Declaration {
        self.0.declaration()
    }

    fn limiter(&self) -> Option<&Limiter> {
        self.0.limiter()
    }

    fn summary(&self) -> String {
        self.0.summary()
    }

    fn clash(&self, other: &Self) -> Option<String> {
        self.0.clash(&other.0)
    }

    fn parse(&self, args: &Args<'_>) -> Result<(AnyOperation, Cost), Error> {
        let (operation, cost) = self.0.parse(args)?;
        Ok((Box::new(operation), cost))
    }

    fn judge(&self, operation: &AnyOperation) -> Result<(), Error> {
        self.0.judge(self.own(operation)?)
    }

    fn run(&self, operation: &AnyOperation, cancel: &Cancel) -> Result<String, Error> {
        self.0.run(self.own(operation)?, cancel)
    }

    fn probe(&self) -> Result<(), Error> {
        self.0.probe()
    }

    fn state(&self) -> Result<State, Error> {
        self.0.state()
    }

    fn set(&self, value: &str) -> Result<(), Error> {
        self.0.set(value)
    }

    fn read_lines(
        &self,
        request: Option<&str>,
        take: &mut dyn FnMut(&str) -> bool,
        cancel: &Cancel,
    ) -> Result<(), Error> {
        self.0.read_lines(request, take, cancel)
    }
}
