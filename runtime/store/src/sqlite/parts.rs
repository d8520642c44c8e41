//! Long stretches of text that many events have, such as a list of tools. Each is stored once for a tenant.

use rusqlite::{OptionalExtension, params};
use uuid::Uuid;

use super::Database;
use super::packing::{self, Packer};
use crate::failure::Attempt;
use crate::sql::Json;

/// A shorter stretch would not repay its two rows.
const SHORTEST_PART: usize = 512;

impl Database {
    /// Stores the parts of `json` that are new, and gives the bytes that stand for the whole.
    pub(super) fn pack_with_parts(&self, json: &Json) -> Attempt<Vec<u8>> {
        let mut packer = Packer::default();
        let mut rest = json.text;
        for part in json.common_parts.iter().filter(|part| part.len() >= SHORTEST_PART) {
            if let Some((before, after)) = rest.split_once(part.as_str())
                && let Some(id) = self.share(part, json)?
            {
                packer.add_text(before);
                packer.add_part(id);
                rest = after;
            }
        }
        packer.add_text(rest);
        Ok(packer.finish())
    }

    /// Returns `None` if the bytes, or a part that they name, are damaged.
    pub(super) fn unpack_with_parts(&self, packed: &[u8]) -> Attempt<Option<Vec<u8>>> {
        let mut failure = None;
        let text = packing::unpack(packed, |id| {
            let part = self.part(id).map_err(|cause| failure = Some(cause)).ok()??;
            packing::unpack(&part, |_| None)
        });
        failure.map_or(Ok(text), Err)
    }

    /// Returns `None` if other text already has the id that this one would get.
    fn share(&self, part: &str, user: &Json) -> Attempt<Option<i64>> {
        let of_tenant = Uuid::new_v5(&Uuid::nil(), user.tenant.as_bytes());
        let id = Uuid::new_v5(&of_tenant, part.as_bytes()).as_u64_pair().0.cast_signed();
        if let Some(stored) = self.part(id)? {
            if packing::unpack(&stored, |_| None).as_deref() != Some(part.as_bytes()) {
                return Ok(None);
            }
        } else {
            let add = "INSERT INTO parts (id, json) VALUES (?1, ?2)";
            self.sql.prepare_cached(add)?.execute(params![id, packing::pack(part)])?;
        }
        let note_use = "INSERT INTO part_uses (session, part) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        self.sql.prepare_cached(note_use)?.execute([user.session, id])?;
        Ok(Some(id))
    }

    fn part(&self, id: i64) -> Attempt<Option<Vec<u8>>> {
        let mut find = self.sql.prepare_cached("SELECT json FROM parts WHERE id = ?1")?;
        Ok(find.query_row([id], |row| row.get(0)).optional()?)
    }
}
