//! `tenuto seats`.

use std::time::Duration;

use tenuto_client::Client;
use tenuto_protocol::methods::{Despawn, ListMail, ListSeats, Recharter, SendMail, Spawn};
use tenuto_protocol::{
    Address, CharterParams, Envelope, Error, ListMailParams, ListSeatsParams, Mail, MailState, Result, Seat, SeatState,
    SendMailParams, SpawnParams,
};
use tokio::time::{sleep, timeout};

use crate::flags::SeatsCommand;
use crate::lookup;
use crate::terminal::{Style, age, escape, notes, print, print_list, table, word};

const GLIMPSE_LENGTH: usize = 60;
/// A server looks for mail once a second.
const TIME_TO_BE_READ: Duration = Duration::from_secs(3);
const LOOK_AGAIN: Duration = Duration::from_millis(100);

pub async fn run(client: &Client, command: SeatsCommand) -> Result<()> {
    match command {
        SeatsCommand::List { workspace, json } => list(client, workspace, json).await,
        SeatsCommand::Mail { seat, limit, json } => mail(client, seat, limit, json).await,
        SeatsCommand::Send { seat, message } => {
            let params = SendMailParams { to: seat, message, session_id: None, idempotency_key: None, confirm: None };
            let sent = client.call::<SendMail>(&params).await?;
            print(format!("Sent {} to {}\n", sent.message_id, name(&sent.to)))?;
            advise(client, &sent.to).await
        }
        SeatsCommand::Spawn { worker, charter, kick } => {
            let has_mail = kick.is_some();
            let seat = client.call::<Spawn>(&SpawnParams { worker, charter, kick }).await?.address;
            print(format!("Spawned {}\n", name(&seat)))?;
            if has_mail { advise(client, &seat).await } else { Ok(()) }
        }
        SeatsCommand::Update { worker, charter } => {
            let receipt = format!("Updated {}\n", name(&worker));
            client.call::<Recharter>(&CharterParams { worker, charter }).await?;
            print(receipt)
        }
        SeatsCommand::Despawn { seat } => {
            client.call::<Despawn>(&seat).await?;
            print(format!("Despawned {}\n", name(&seat)))
        }
    }
}

pub fn sender(envelope: &Envelope) -> String {
    match &envelope.from {
        Some(seat) => name(seat),
        None if envelope.notice_of.is_some() => "the runtime".into(),
        None => "a client".into(),
    }
}

fn name(seat: &Address) -> String {
    escape::name(&seat.to_string())
}

async fn list(client: &Client, workspace: Option<String>, as_json: bool) -> Result<()> {
    let seats = client.call::<ListSeats>(&ListSeatsParams { workspace }).await?.seats;
    print_list(&seats, as_json, "There are no seats. Each workspace in tenuto.toml has one.", table_of_seats)
}

fn table_of_seats(seats: &[Seat]) -> String {
    let row = |seat: &Seat| {
        let session = seat.session_id.as_ref().map_or_else(|| "-".into(), |id| lookup::short(id.as_str()));
        let charter = escape::brief(seat.charter.as_deref().unwrap_or_default(), GLIMPSE_LENGTH);
        [
            name(&seat.address),
            escape::name(&seat.org),
            word(&seat.state),
            session,
            seat.mail_waiting.to_string(),
            charter,
        ]
    };
    table(["SEAT", "ORG", "STATE", "SESSION", "MAIL", "CHARTER"], seats.iter().map(row))
}

async fn mail(client: &Client, seat: Option<Address>, limit: usize, as_json: bool) -> Result<()> {
    let mail = newest_mail(client, seat, limit).await?;
    print_list(&mail, as_json, "There is no mail.", table_of_mail)
}

fn table_of_mail(mail: &[Mail]) -> String {
    let row = |mail: &Mail| {
        let (id, text) = (lookup::short(mail.message_id.as_str()), escape::brief(&mail.text, GLIMPSE_LENGTH));
        [id, sender(&mail.envelope), name(&mail.to), word(&mail.state), age(mail.sent_at), text]
    };
    table(["ID", "FROM", "TO", "STATE", "SENT", "TEXT"], mail.iter().map(row))
}

async fn newest_mail(client: &Client, seat: Option<Address>, limit: usize) -> Result<Vec<Mail>> {
    let (workspace, label) = seat.map(|seat| (seat.workspace, seat.label)).unzip();
    client.list::<ListMail>(&ListMailParams { workspace, label, ..ListMailParams::default() }, Some(limit)).await
}

/// Says what the seat's newest mail waits for, unless it is soon read.
async fn advise(client: &Client, seat: &Address) -> Result<()> {
    let read = async {
        loop {
            match newest_mail(client, Some(seat.clone()), 1).await?.pop() {
                Some(Mail { error: Some(fault), .. }) => return Err(Error::new(fault.code, fault.message)),
                Some(Mail { state: MailState::Sent | MailState::Queued, .. }) => sleep(LOOK_AGAIN).await,
                _ => return Ok(()),
            }
        }
    };
    if let Ok(result) = timeout(TIME_TO_BE_READ, read).await {
        return result;
    }
    let seats = client.call::<ListSeats>(&ListSeatsParams { workspace: Some(seat.workspace.clone()) }).await?.seats;
    let is_running = seats.iter().any(|it| it.address == *seat && it.state == SeatState::Running);
    let cause = if is_running { "It is busy, or has no server" } else { "No server has woken it" };
    let advice = format!("{} has not read the mail, which is stored. {cause}: `tenuto serve` runs seats.", name(seat));
    notes::say(Style::Yellow, &advice);
    Ok(())
}
