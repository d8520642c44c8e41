//! `web_fetch`.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Client, Response, redirect};
use serde::Deserialize;
use tenuto_protocol::{Inspection, Subject, Verdict};
use url::Url;

use super::{Result, blocking, image_in};
use crate::web::{self, Page, root_cause};
use crate::{Outcome, Rules, ToolContext, rules};

const PAGE_BYTES: usize = 32 << 10;
const BODY_BYTES: usize = 5 << 20;
const URL_BYTES: usize = 8 << 10;
const ERROR_BYTES: usize = 2 << 10;
const REDIRECTS: usize = 10;
const PATIENCE: Duration = Duration::from_secs(60);
const WANTED: &str = "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5";

#[derive(Deserialize)]
pub struct WebFetch {
    url: String,
    /// Counted from 1.
    page: Option<usize>,
    raw: Option<bool>,
}

impl WebFetch {
    pub fn url(&self) -> Result<Url> {
        if self.url.len() > URL_BYTES {
            return Err(format!("`url` is longer than {} KiB. Shorten it.", URL_BYTES >> 10));
        }
        let given = self.url.trim();
        let whole = if given.contains("://") { given.to_owned() } else { format!("https://{given}") };
        checked(Url::parse(&whole).map_err(|cause| format!("`url` is not valid: {cause}. Give a whole address."))?)
    }
}

fn checked(mut url: Url) -> Result<Url> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(format!("Only http and https addresses can be fetched, and not {:.20}.", url.scheme()));
    }
    // In `https://good.example@evil.example`, an approver could take the user for the host.
    if !url.username().is_empty() || url.password().is_some() {
        return Err("An address with a user or a password in it is not fetched. Leave those out.".into());
    }
    url.set_fragment(None);
    Ok(url)
}

/// No name is looked up here, since a look-up could carry what the model wants to send out before anybody approves.
pub fn inspect(context: &ToolContext, call: &WebFetch) -> Result<Inspection> {
    let url = call.url()?;
    let failure = check_network(context).and_then(|()| match web::known_address(&url) {
        Some(address) => check_address(&context.rules, &url, address),
        None => Ok(()),
    });
    Ok(Inspection {
        verdict: context.rules.judge_url(&url),
        session_rules: rules::covering_host(&url).into_iter().collect(),
        failure: failure.err(),
        subject: Subject::Url { intention: "Fetch a web page".into(), url: url.into() },
        ..Inspection::default()
    })
}

fn check_network(context: &ToolContext) -> Result<()> {
    if context.sandbox.as_ref().is_some_and(|sandbox| sandbox.network == Some(false)) {
        return Err("The sandbox allows no network. Do without the page.".into());
    }
    Ok(())
}

/// Decides whether `address`, to which `url` leads, may be dialled.
fn check_address(rules: &Rules, url: &Url, address: IpAddr) -> Result<()> {
    let host = url.host_str().unwrap_or_default();
    match rules.judge_address(url, address) {
        Some(Verdict::Deny { rule }) => Err(format!("The rule `{rule}` denies access to {host}. Do without it.")),
        Some(Verdict::Ask) if rules.judge_url(url) == Some(Verdict::Allow) => {
            Err(format!("{host} leads to {address}, about which a rule wants a person asked. Do without it."))
        }
        None if !web::is_public(address) => {
            let named = if url.domain() == Some("localhost") { host.into() } else { address.to_string() };
            Err(format!(
                "{host} is on this machine or inside its network, so it was not fetched. Only the user can allow that, \
                 with the rule `web_fetch({named})`."
            ))
        }
        _ => Ok(()),
    }
}

pub async fn run(context: ToolContext, call: WebFetch) -> Result<Outcome> {
    check_network(&context)?;
    let url = call.url()?;
    let download = async {
        let response = follow(&context.rules, url.clone()).await?;
        let (url, status) = (response.url().clone(), response.status());
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).map(String::from);
        let body = web::read_at_most(response, BODY_BYTES).await.map_err(|cause| unreachable(&url, &cause))?;
        Ok::<_, String>((url, status, content_type.unwrap_or_default(), body))
    };
    let too_slow = |_| format!("{url} did not answer within {} s. Try later, or do without it.", PATIENCE.as_secs());
    let (url, status, content_type, (bytes, is_whole)) =
        tokio::time::timeout(PATIENCE, download).await.map_err(too_slow)??;

    let kind = content_type.clone();
    let (images, page) = blocking(move || (image_in("The image", &bytes), Page::decode(&kind, &bytes))).await?;
    if let Some(images) = images.filter(|_| status.is_success()) {
        return Ok(Outcome { images: images?, ..Outcome::success(format!("The image at {url}.")) });
    }
    let text = match page {
        Some(page) if call.raw == Some(true) => page.text,
        Some(page) => (page.into_markdown().await)
            .map_err(|cause| format!("{url} cannot be made into Markdown: {cause}. Give `raw` to read its HTML."))?,
        None if status.is_success() => {
            return Err(format!("{url} is not text or an image, but {content_type:.100}. Use bash to download it."));
        }
        None => String::new(),
    };
    if !status.is_success() {
        return Err(format!("{url} answered {status}.\n{}", &text[..text.floor_char_boundary(ERROR_BYTES)]));
    }
    one_page(&url, &text, call.page.unwrap_or(1).max(1), is_whole).map(Outcome::success)
}

/// A redirect is followed to the host that was approved, or to one that a rule allows.
async fn follow(rules: &Rules, first: Url) -> Result<Response> {
    let mut url = first.clone();
    for _ in 0..=REDIRECTS {
        match rules.judge_url(&url) {
            Some(Verdict::Deny { rule }) => {
                return Err(format!("The rule `{rule}` denies access to {url}. Do without it."));
            }
            Some(Verdict::Allow) => {}
            _ if url.host() == first.host() && url.port() == first.port() => {}
            _ => {
                return Err(format!(
                    "{first} redirects to another host, which was not approved. Fetch {url} to go on."
                ));
            }
        }
        let response = get(rules, &url).await?;
        let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
        let Some(location) = location else { return Ok(response) };
        let next =
            url.join(&String::from_utf8_lossy(location.as_bytes())).ok().filter(|it| it.as_str().len() <= URL_BYTES);
        url = checked(next.ok_or_else(|| format!("{url} redirects to something that is no address. Try another."))?)?;
    }
    Err(format!("{first} redirects more than {REDIRECTS} times. Try another address."))
}

async fn get(rules: &Rules, url: &Url) -> Result<Response> {
    let host = url.host_str().unwrap_or_default().to_owned();
    let addresses =
        web::addresses_of(url).await.map_err(|cause| format!("Cannot find {host}: {cause}. Check its spelling."))?;
    for address in &addresses {
        check_address(rules, url, address.ip())?;
    }
    let is_secure = url.scheme() == "https";
    // Reading the system's authorities takes long enough to hold up other sessions.
    let client = blocking(move || client_for(&host, &addresses, is_secure)).await?;
    let request = client.map_err(|cause| unreachable(url, &cause))?.get(url.clone()).header(ACCEPT, WANTED);
    request.send().await.map_err(|cause| unreachable(url, &cause))
}

/// It dials the very addresses that were checked, since a second look-up could give others.
fn client_for(host: &str, addresses: &[SocketAddr], is_secure: bool) -> reqwest::Result<Client> {
    web::install_tls();
    let mut builder = Client::builder()
        .redirect(redirect::Policy::none())
        .resolve_to_addrs(host, addresses)
        .user_agent(concat!("tenuto/", env!("CARGO_PKG_VERSION")));
    if addresses.iter().any(|address| !web::is_public(address.ip())) {
        builder = builder.no_proxy();
    }
    if is_secure { builder.build() } else { builder.tls_certs_only([]).build() }
}

fn unreachable(url: &Url, cause: &reqwest::Error) -> String {
    format!("Cannot fetch {url}: {}. Check the address, or try later.", root_cause(cause))
}

fn one_page(url: &Url, text: &str, number: usize, is_whole: bool) -> Result<String> {
    let (mut pages, mut rest) = (Vec::new(), text.trim());
    while rest.len() > PAGE_BYTES {
        let most = rest.floor_char_boundary(PAGE_BYTES);
        let end = rest[..most].rfind('\n').filter(|end| *end > most / 2).map_or(most, |end| end + 1);
        pages.push(&rest[..end]);
        rest = &rest[end..];
    }
    pages.push(if text.trim().is_empty() { "[It has no text. It may need JavaScript.]" } else { rest });
    let count = pages.len();
    let page =
        pages.get(number - 1).ok_or_else(|| format!("{url} ends at page {count}. Ask for that or an earlier one."))?;
    let mut shown = format!("From {url}, page {number} of {count}:\n\n{}", page.trim_end());
    if number < count {
        shown += &format!("\n\n[It goes on. Read more with page {}.]", number + 1);
    } else if !is_whole {
        shown += &format!("\n\n[Only its first {} MiB were fetched.]", BODY_BYTES >> 20);
    }
    Ok(shown)
}

#[cfg(test)]
mod tests {
    use tenuto_protocol::PermissionRules;

    use super::*;

    /// Only the decision is made: nothing is looked up or dialled.
    fn may_dial(allow: &[&str], deny: &[&str], url: &str, address: &str) -> bool {
        let list = |rules: &[&str]| Some(rules.iter().map(ToString::to_string).collect());
        let rules = Rules::parse(&[&PermissionRules { allow: list(allow), deny: list(deny), ask: None }], &[]).unwrap();
        check_address(&rules, &Url::parse(url).unwrap(), address.parse().unwrap()).is_ok()
    }

    #[test]
    fn a_name_that_resolves_inside_is_refused_under_any_rule_that_does_not_name_the_address() {
        let broad = ["*", "web_fetch", "web_fetch(docs.example)", "web_fetch(localhost)"];
        let inside = "127.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 \
                      ::1 :: fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1";
        for address in inside.split_whitespace() {
            assert!(!may_dial(&broad, &[], "https://docs.example/", address), "{address}");
        }
        for address in ["203.0.113.7", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7107"] {
            assert!(may_dial(&[], &[], "https://docs.example/", address), "{address}");
        }
    }

    #[test]
    fn a_rule_names_an_address_by_itself_or_by_its_range_and_at_its_port() {
        assert!(may_dial(&["web_fetch(10.0.0.0/8)"], &[], "http://wiki.example/", "10.1.2.3"));
        assert!(may_dial(&["web_fetch(localhost:3000)"], &[], "http://localhost:3000/", "::1"));
        assert!(!may_dial(&["web_fetch(localhost:3000)"], &[], "http://localhost:3001/", "::1"));
        assert!(!may_dial(&["web_fetch(10.1.2.3:80)"], &[], "https://wiki.example/", "10.1.2.3"));
        assert!(!may_dial(&["web_fetch(10.0.0.0/8)"], &["web_fetch(10.1.2.3)"], "http://wiki.example/", "10.1.2.3"));
        assert!(!may_dial(&["*"], &["web_fetch(203.0.113.0/24)"], "http://docs.example/", "203.0.113.7"));
    }

    #[test]
    fn an_address_is_known_however_it_is_spelled() {
        for host in ["2130706433", "0x7f.1", "127.1", "[::ffff:127.0.0.1]", "LOCALHOST.", "app.localhost"] {
            let call = WebFetch { url: format!("http://{host}/"), page: None, raw: None };
            assert!(inspect(&ToolContext::default(), &call).unwrap().failure.is_some(), "{host}");
        }
    }
}
