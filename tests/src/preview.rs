//! A client of `lanescope preview`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::Sandbox;

pub struct Preview {
    process: Child,
    answers: BufReader<ChildStdout>,
    last_id: u64,
}

impl Preview {
    pub fn start(sandbox: &Sandbox) -> Preview {
        let mut command = Command::new(crate::binary());
        command.arg("preview").current_dir(sandbox.root()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        Preview { answers: BufReader::new(process.stdout.take().unwrap()), process, last_id: 0 }
    }

    fn send(&mut self, message: Value) {
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> (Value, Vec<u8>) {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let header: Value = serde_json::from_str(&line).unwrap();
        let mut bytes = vec![0; header["bytes"].as_u64().unwrap_or(0) as usize];
        self.answers.read_exact(&mut bytes).unwrap();
        (header, bytes)
    }

    /// The first answer to a request with those options of `run`, and perhaps with a file's unsaved text.
    pub fn draw_coarsely(&mut self, words: &str, unsaved: Option<(&str, &str)>) -> (Value, Vec<u8>) {
        self.last_id += 1;
        let (args, texts) =
            (Vec::from_iter(words.split(' ')), unsaved.map(|(path, text)| json!({ path: text })));
        self.send(json!({ "id": self.last_id, "args": args, "texts": texts }));
        loop {
            let answer = self.receive();
            if answer.0["id"] == self.last_id {
                return answer;
            }
        }
    }

    /// The last answer to such a request.
    pub fn draw(&mut self, words: &str, unsaved: Option<(&str, &str)>) -> (Value, Vec<u8>) {
        let first = self.draw_coarsely(words, unsaved);
        if first.0["isCoarse"] == true { self.receive() } else { first }
    }

    /// A pixel of the last frame.
    pub fn read(&mut self, pixel: [u32; 2]) -> [f32; 4] {
        self.send(json!({ "pixel": pixel }));
        let answer = self.receive().0;
        [0, 1, 2, 3].map(|channel| answer["values"][channel].as_str().unwrap().parse().unwrap())
    }
}

impl Drop for Preview {
    /// It ends when its input is closed.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
