//! The one file that holds a mirror's contents and listings. It only grows, so an earlier snapshot stays readable.
//!
//! It is never synced. Whatever is read from it is checked against its digest instead.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::listing::Listing;

pub struct Pack {
    pub path: PathBuf,
    file: Mutex<File>,
    /// They are found by their offsets.
    listings: Mutex<HashMap<u64, Arc<Listing>>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    offset: u64,
    length: u64,
    digest: [u8; 32],
}

impl Pack {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(&path)?;
        Ok(Self { path, file: Mutex::new(file), listings: Mutex::default() })
    }

    pub fn length(&self) -> io::Result<u64> {
        Ok(self.file.lock().metadata()?.len())
    }

    /// Only a process that holds the mirror's lock may add to it. Bytes that are at `earlier` are not added again.
    pub fn add(&self, bytes: &[u8], earlier: Option<Place>) -> io::Result<Place> {
        let digest = digest_of(bytes);
        if let Some(earlier) = earlier.filter(|earlier| earlier.digest == digest) {
            return Ok(earlier);
        }
        let mut file = self.file.lock();
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)?;
        Ok(Place { offset, length: bytes.len() as u64, digest })
    }

    pub fn read(&self, place: &Place) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(place.offset))?;
        Read::by_ref(&mut *file).take(place.length).read_to_end(&mut bytes)?;
        drop(file);
        if digest_of(&bytes) == place.digest { Ok(bytes) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    /// The listing that it succeeds leaves memory.
    pub fn add_listing(&self, listing: Listing, earlier: Option<Place>) -> io::Result<Place> {
        let place = self.add(&postcard::to_allocvec(&listing).map_err(io::Error::other)?, earlier)?;
        let mut listings = self.listings.lock();
        if let Some(earlier) = earlier {
            listings.remove(&earlier.offset);
        }
        listings.insert(place.offset, Arc::new(listing));
        Ok(place)
    }

    /// `keep` says that it is a current one, which the next scan will need again.
    pub fn listing(&self, place: &Place, keep: bool) -> io::Result<Arc<Listing>> {
        if let Some(listing) = self.listings.lock().get(&place.offset) {
            return Ok(listing.clone());
        }
        let listing: Listing = postcard::from_bytes(&self.read(place)?).map_err(|_| io::ErrorKind::InvalidData)?;
        let listing = Arc::new(listing);
        if keep {
            self.listings.lock().insert(place.offset, listing.clone());
        }
        Ok(listing)
    }
}

impl Place {
    pub fn has_content_of(&self, other: &Self) -> bool {
        self.digest == other.digest
    }

    pub fn digest_in_hex(&self) -> String {
        self.digest.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

fn digest_of(bytes: &[u8]) -> [u8; 32] {
    digest(&SHA256, bytes).as_ref().try_into().unwrap_or_default()
}
