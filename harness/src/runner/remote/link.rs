//! The runner's process and its three pipes. One thread owns them, and hands each reply to the caller that waits.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;

use super::loss::Loss;
use super::protocol::{Greeting, MAX_LINE_BYTES, Message, Reply, Request};
use crate::base::{interrupt, text};

const PING_EVERY: Duration = Duration::from_secs(1);
/// How often a wait looks for Ctrl-C, or for the end of the process.
const POLL: Duration = Duration::from_millis(20);
/// How long a runner gets to end once its input is closed. A container takes a moment to be removed.
const TIME_TO_END: Duration = Duration::from_secs(5);
/// The longest greeting, and the longest line of standard error.
const SHORT_LINE_BYTES: u64 = 4096;
/// The lines of standard error that are shown.
const MAX_NOTES: usize = 5000;

/// The runner's answer to a request: a JSON value, or its error.
pub type Answer = Result<Box<RawValue>, String>;

enum Event {
    Call(Request, Sender<Result<Answer, Loss>>),
    Forget(u64),
    /// A line of standard output. It lacks its line break if the output ended or the line is too long.
    Line(Vec<u8>),
    Close(Sender<()>),
}

pub struct Link {
    pub greeting: Greeting,
    events: Sender<Event>,
}

/// Waits for a value, but not past Ctrl-C or `limit`.
fn wait<T>(receiver: &Receiver<Result<T, Loss>>, limit: Option<Duration>) -> Result<T, Loss> {
    // Counted in steps, so that the time in which this machine slept does not count.
    let mut waited = Duration::ZERO;
    loop {
        match receiver.recv_timeout(POLL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) if !interrupt::is_requested() => waited += POLL,
            Err(_) => return Err(Loss::Interrupted),
        }
        if limit.is_some_and(|limit| waited > limit) {
            return Err(Loss::Overdue(waited));
        }
    }
}

impl Link {
    /// Starts `command` and waits for its greeting. Nothing is sent before that. A runner that is silent for longer
    /// than `patience` is given up.
    pub fn open(mut command: Command, patience: Duration) -> Result<Self, Loss> {
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.map_err(|error| Loss::NotStarted(error.to_string()))?;
        let piped = "all three were piped";
        let (mut input, output) = (child.stdin.take().expect(piped), child.stdout.take().expect(piped));
        let errors = child.stderr.take().expect(piped);

        let ((events, inbox), (outbox, lines)) = (channel(), channel::<String>());
        let ((greeted, greeting), (said, last_words)) = (channel(), channel());
        let heard = Arc::new(AtomicBool::new(false));
        let (output, to_exchange) = (Listener { stream: output, heard: heard.clone() }, events.clone());
        // A write fails when the runner has ended, which the end of its output shows as well.
        thread::spawn(move || lines.iter().try_for_each(|line| input.write_all(line.as_bytes())));
        thread::spawn(move || read_lines(output, &to_exchange));
        thread::spawn(move || said.send(show_notes(errors)));
        let exchange = Exchange {
            child,
            outbox: Some(outbox),
            last_words,
            heard,
            patience,
            greeted: Some(greeted),
            waiting: HashMap::new(),
            calls: 0,
        };
        thread::spawn(move || exchange.run(&inbox));
        Ok(Self { greeting: wait(&greeting, None)?, events })
    }

    /// Several threads may call at once.
    pub fn call(&self, request: Request, limit: Option<Duration>) -> Result<Answer, Loss> {
        let (sender, answer) = channel();
        let _ = self.events.send(Event::Call(request, sender));
        wait(&answer, limit)
    }

    pub fn forget(&self, release: u64) {
        let _ = self.events.send(Event::Forget(release));
    }

    /// Closes the runner's input, which ends all that it has started, and waits for it to go.
    pub fn close(&self) {
        let (sender, closed) = channel();
        let _ = self.events.send(Event::Close(sender));
        let _ = closed.recv();
    }
}

/// Notes that bytes have come, so that a long reply on a slow line is not taken for silence.
struct Listener<R> {
    stream: R,
    heard: Arc<AtomicBool>,
}

impl<R: Read> Read for Listener<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.stream.read(buffer).inspect(|_| self.heard.store(true, Ordering::Relaxed))
    }
}

/// At most `limit` bytes. It is empty at the end of the stream.
pub(super) fn read_line(stream: &mut impl BufRead, limit: u64) -> Vec<u8> {
    let mut line = Vec::new();
    let _ = stream.take(limit).read_until(b'\n', &mut line);
    line
}

fn read_lines(output: impl Read, events: &Sender<Event>) {
    let (mut output, mut limit) = (BufReader::new(output), SHORT_LINE_BYTES);
    loop {
        let line = read_line(&mut output, std::mem::replace(&mut limit, MAX_LINE_BYTES));
        let is_whole = line.ends_with(b"\n");
        if events.send(Event::Line(line)).is_err() || !is_whole {
            return;
        }
    }
}

/// Shows the runner's standard error as it comes, and returns the end of it.
fn show_notes(errors: impl Read) -> String {
    let (mut errors, mut last) = (BufReader::new(errors), String::new());
    let lines = std::iter::repeat_with(|| read_line(&mut errors, SHORT_LINE_BYTES));
    for (count, line) in lines.take_while(|line| !line.is_empty()).enumerate() {
        let line = text::last_lines(&String::from_utf8_lossy(&line), 1);
        if count < MAX_NOTES && !line.is_empty() {
            crate::note!("runner: {line}");
            last = text::last_lines(&format!("{last}\n{line}"), 8);
        }
    }
    last
}

struct Exchange {
    child: Child,
    /// The lines to write. Dropping it closes the runner's input.
    outbox: Option<Sender<String>>,
    last_words: Receiver<String>,
    heard: Arc<AtomicBool>,
    patience: Duration,
    /// Until the greeting has come.
    greeted: Option<Sender<Result<Greeting, Loss>>>,
    waiting: HashMap<u64, Sender<Result<Answer, Loss>>>,
    calls: u64,
}

impl Exchange {
    fn run(mut self, events: &Receiver<Event>) {
        let loss = self.serve(events);
        // A runner that has broken the protocol is not trusted to end by itself.
        self.end(Duration::from_secs(1));
        self.greeted.iter().for_each(|caller| drop(caller.send(Err(loss.clone()))));
        self.waiting.values().for_each(|caller| drop(caller.send(Err(loss.clone()))));
        // With no greeting there is no link, and so no later call.
        for event in events.iter().take(if self.greeted.is_some() { 0 } else { usize::MAX }) {
            if let Event::Call(_, caller) = event {
                let _ = caller.send(Err(loss.clone()));
            }
        }
    }

    /// Returns when the link is of no more use.
    fn serve(&mut self, events: &Receiver<Event>) -> Loss {
        let (mut next_ping, mut silence) = (Instant::now() + PING_EVERY, Duration::ZERO);
        loop {
            match events.recv_timeout(next_ping.saturating_duration_since(Instant::now())) {
                Ok(Event::Call(request, caller)) => {
                    self.calls += 1;
                    self.waiting.insert(self.calls, caller);
                    self.send(&Message::Call(self.calls, request));
                }
                Ok(Event::Forget(release)) => self.send(&Message::Forget(release)),
                Ok(Event::Line(line)) => match self.receive(&line) {
                    Ok(()) => {}
                    Err(loss) => return loss,
                },
                Ok(Event::Close(_tells_when_dropped)) => {
                    self.end(TIME_TO_END);
                    return Loss::Interrupted;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Loss::Interrupted,
            }
            if Instant::now() >= next_ping {
                let (heard, greeted) = (self.heard.swap(false, Ordering::Relaxed), self.greeted.is_none());
                silence = if heard && greeted { Duration::ZERO } else { silence + PING_EVERY };
                if silence > self.patience {
                    return Loss::Silent { greeted, patience: self.patience };
                }
                if greeted {
                    self.send(&Message::Ping);
                }
                next_ping = Instant::now() + PING_EVERY;
            }
        }
    }

    fn send(&self, message: &Message) {
        let line = serde_json::to_string(message).expect("our types have string keys") + "\n";
        self.outbox.iter().for_each(|outbox| drop(outbox.send(line.clone())));
    }

    fn receive(&mut self, line: &[u8]) -> Result<(), Loss> {
        let start = || text::one_line(&String::from_utf8_lossy(&line[..line.len().min(120)]));
        if self.greeted.is_some() && !line.is_empty() {
            let greeting = Greeting::parse(&String::from_utf8_lossy(line));
            let greeting = greeting.map_err(|stranger| Loss::Stranger(stranger, start()))?;
            self.greeted.take().map(|caller| caller.send(Ok(greeting)));
        } else if line.len() as u64 >= MAX_LINE_BYTES {
            return Err(Loss::TooLong);
        } else if !line.ends_with(b"\n") {
            let status = self.end(TIME_TO_END);
            let words = self.last_words.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
            // A runner that is given no input greets, and then exits with 0.
            let had_input = self.calls > self.waiting.len() as u64 || !status.is_some_and(|status| status.success());
            return Err(Loss::Ended { status, words, was_working: self.greeted.is_none() && had_input });
        } else if line != b"\n" {
            let reply = serde_json::from_slice::<Reply>(line).ok();
            let (caller, reply) = reply
                .and_then(|reply| Some((self.waiting.remove(&reply.call)?, reply)))
                .ok_or_else(|| Loss::Garbled(start()))?;
            let _ = caller.send(Ok(reply.result));
        }
        Ok(())
    }

    /// Closes the runner's input, and kills the process if that has not ended it within `limit`.
    fn end(&mut self, limit: Duration) -> Option<std::process::ExitStatus> {
        self.outbox = None;
        let deadline = Instant::now() + limit;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(POLL / 4);
        }
        let status = self.child.try_wait().ok().flatten();
        let _ = self.child.kill().and_then(|()| self.child.wait());
        status
    }
}
