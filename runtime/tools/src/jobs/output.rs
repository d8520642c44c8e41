//! A command's output on disk. It is written in segments of one size, and only the last two are kept.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use super::CommandFolder;

const SEGMENT_BYTES: u64 = 4 << 20;

/// A piece of a command's output.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Piece {
    pub text: String,
    /// How many bytes the command had printed up to the end of this piece.
    pub end: u64,
}

pub struct Recorder {
    folder: CommandFolder,
    /// The last segment, once there is one.
    file: Option<File>,
    written: u64,
}

impl Recorder {
    pub fn new(folder: CommandFolder) -> Self {
        Self { folder, file: None, written: 0 }
    }

    /// Returns how many bytes have been printed. A full disk loses the text, and does not end the command. It blocks.
    pub fn add(&mut self, text: &str) -> u64 {
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            let room = SEGMENT_BYTES - self.written % SEGMENT_BYTES;
            let (now, later) = rest.split_at(rest.len().min(room as usize));
            if self.write(now).is_err() {
                self.file = None;
            }
            self.written += now.len() as u64;
            rest = later;
        }
        self.written
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (segment, position) = (self.written / SEGMENT_BYTES, self.written % SEGMENT_BYTES);
        let file = match &mut self.file {
            Some(file) if position > 0 => file,
            _ => {
                self.folder.create()?;
                if let Some(oldest) = segment.checked_sub(2) {
                    let _ = fs::remove_file(self.folder.segment(oldest));
                }
                let mut file =
                    File::options().write(true).create(true).truncate(false).open(self.folder.segment(segment))?;
                file.seek(SeekFrom::Start(position))?;
                self.file.insert(file)
            }
        };
        file.write_all(bytes)
    }
}

impl CommandFolder {
    /// The output from the byte `from` on, as far as it is kept, and at most its last `most` bytes. Also gives the byte at
    /// which that starts. It blocks.
    pub fn read(&self, from: u64, most: u64) -> (u64, Piece) {
        let names = fs::read_dir(&self.0).into_iter().flatten().flatten();
        // A larger number is no segment's name, and its offset could overflow.
        let last = names.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok()).max().map(u64::from);
        let Some(last) = last else { return (from, Piece { text: String::new(), end: from }) };
        let end = last * SEGMENT_BYTES + fs::metadata(self.segment(last)).map_or(0, |it| it.len());
        let first_kept = last.saturating_sub(1) * SEGMENT_BYTES;
        let start = from.max(first_kept).max(end.saturating_sub(most)).min(end);
        let mut bytes = Vec::new();
        for segment in start / SEGMENT_BYTES..=last {
            let position = start.max(segment * SEGMENT_BYTES);
            // The writer may remove a segment at any moment, and what follows it is still of use.
            let _ = File::open(self.segment(segment)).and_then(|mut file| {
                file.seek(SeekFrom::Start(position % SEGMENT_BYTES))?;
                file.take(end - position).read_to_end(&mut bytes)
            });
        }
        (start, Piece { text: String::from_utf8_lossy(&bytes).into(), end })
    }

    fn segment(&self, number: u64) -> PathBuf {
        self.0.join(number.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_file_with_a_huge_number_is_no_segment() {
        let root = tempfile::tempdir().unwrap();
        let folder = CommandFolder(root.path().into());
        Recorder::new(folder.clone()).add("out");
        fs::write(folder.segment(u64::MAX), "stray").unwrap();
        assert_eq!(folder.read(0, u64::MAX).1.text, "out");
    }

    #[test]
    fn only_the_end_of_a_long_output_is_kept() {
        let root = tempfile::tempdir().unwrap();
        let folder = CommandFolder(root.path().join("call"));
        let mut recorder = Recorder::new(folder.clone());
        let line = |number: usize| format!("{number:060000}\n");
        let total = (0..200).map(|number| recorder.add(&line(number))).last().unwrap();

        let on_disk: u64 = fs::read_dir(&folder.0).unwrap().map(|it| it.unwrap().metadata().unwrap().len()).sum();
        assert!(on_disk <= 2 * SEGMENT_BYTES);
        let (start, piece) = folder.read(0, u64::MAX);
        assert_eq!((start + piece.text.len() as u64, piece.end), (total, total));
        assert!(piece.text.len() as u64 >= SEGMENT_BYTES && piece.text.ends_with(&(line(198) + &line(199))));
        assert_eq!(folder.read(total - 4, u64::MAX).1.text, "199\n");
        assert_eq!(folder.read(total, u64::MAX).1.text, "");
    }
}
