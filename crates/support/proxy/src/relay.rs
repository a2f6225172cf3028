//! Carries bytes both ways between a client and a server, and counts them.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;

use tollgate_sync::{Flag, Notifier, wait_for};

use crate::accept::Client;

const BUFFER_BYTES: usize = 64 << 10;

/// How many bytes went each way.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub(crate) sent: u64,
    pub(crate) received: u64,
}

/// One end to write to.
pub(crate) struct Sink<'a> {
    stream: &'a TcpStream,
    written: u64,
}

/// Carries everything, unread.
pub(crate) fn tunnel(client: &Client, server: &TcpStream) -> Traffic {
    exchange(
        client,
        server,
        |to_server| copy(&client.stream, to_server),
        |to_client| copy(server, to_client),
    )
}

/// Runs the two directions side by side. The end of one is passed on, and a failure ends both.
pub(crate) fn exchange(
    client: &Client,
    server: &TcpStream,
    send: impl FnOnce(&mut Sink<'_>) -> io::Result<()>,
    receive: impl FnOnce(&mut Sink<'_>) -> io::Result<()> + Send,
) -> Traffic {
    let end_both = || {
        _ = client.stream.shutdown(Shutdown::Both);
        _ = server.shutdown(Shutdown::Both);
    };
    let has_received = Flag::default();
    thread::scope(|scope| {
        let receiving = thread::Builder::new().spawn_scoped(scope, || {
            let mut sink = Sink::new(&client.stream);
            match receive(&mut sink) {
                Ok(()) => _ = client.stream.shutdown(Shutdown::Write),
                Err(_) => end_both(),
            }
            has_received.set();
            sink.written
        });
        let Ok(receiving) = receiving else {
            return Traffic::default();
        };
        let mut sink = Sink::new(server);
        // A server may answer and close before it has read all, so its answer is still awaited.
        _ = send(&mut sink);
        _ = server.shutdown(Shutdown::Write);
        let cancel = client.until_closing().or_when(has_received.clone());
        _ = wait_for(&Notifier::default(), &cancel, || None::<()>);
        end_both();
        Traffic {
            sent: sink.written,
            received: receiving.join().unwrap_or_default(),
        }
    })
}

/// Copies until `from` ends.
pub(crate) fn copy(mut from: &TcpStream, to: &mut Sink<'_>) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        #[cfg(target_os = "linux")]
        if let Some(pipe) = splice::Pipe::after(to.written) {
            return pipe.copy(from, to);
        }
        match from.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => to.write_all(buffer.get(..count).unwrap_or_default())?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

impl<'a> Sink<'a> {
    fn new(stream: &'a TcpStream) -> Self {
        Self { stream, written: 0 }
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.stream.write(bytes)?;
        self.written += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Moves a large transfer through a pipe, so that the kernel copies none of it.
#[cfg(target_os = "linux")]
mod splice {
    use std::io::{self, PipeReader, PipeWriter};
    use std::net::TcpStream;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use rustix::io::retry_on_intr;
    use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};

    use super::Sink;

    const PIPE_BYTES: usize = 1 << 20;
    /// All of a user's pipes share 64 MiB, and past that each new one is tiny.
    const MAX_PIPES: usize = 8;

    static PIPES: AtomicUsize = AtomicUsize::new(0);

    pub(super) struct Pipe(PipeReader, PipeWriter);

    impl Pipe {
        /// A pipe, if `bytes` make a large transfer and there is one to spare.
        pub(super) fn after(bytes: u64) -> Option<Self> {
            if bytes < PIPE_BYTES as u64 || PIPES.load(Ordering::SeqCst) >= MAX_PIPES {
                return None;
            }
            let (reader, writer) = io::pipe().ok()?;
            // It also works at its usual size.
            _ = fcntl_setpipe_size(&writer, PIPE_BYTES);
            PIPES.fetch_add(1, Ordering::SeqCst);
            Some(Self(reader, writer))
        }

        pub(super) fn copy(&self, from: &TcpStream, to: &mut Sink<'_>) -> io::Result<()> {
            let Self(reader, writer) = self;
            let flags = SpliceFlags::MOVE;
            loop {
                let mut held =
                    retry_on_intr(|| splice(from, None, writer, None, PIPE_BYTES, flags))?;
                if held == 0 {
                    return Ok(());
                }
                while held > 0 {
                    let moved =
                        retry_on_intr(|| splice(reader, None, to.stream, None, held, flags))?;
                    if moved == 0 {
                        return Err(io::ErrorKind::WriteZero.into());
                    }
                    held -= moved;
                    to.written += moved as u64;
                }
            }
        }
    }

    impl Drop for Pipe {
        fn drop(&mut self) {
            PIPES.fetch_sub(1, Ordering::SeqCst);
        }
    }
}
