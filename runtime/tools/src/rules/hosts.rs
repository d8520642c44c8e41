//! Rules about the hosts that `web_fetch` reads from.

use std::net::IpAddr;

use ipnet::IpNet;
use tenuto_protocol::Verdict;
use url::{Host, Url};

use super::{Action, Pattern, Rule, Rules, decide};

const TOOL: &str = "web_fetch";
const CURE: &str = "Write a host, such as `example.com`, `*.example.com`, `localhost:3000` or `10.0.0.0/8`.";

pub struct HostPattern {
    hosts: Hosts,
    /// Any port, if absent.
    port: Option<u16>,
}

enum Hosts {
    Name(String),
    /// The names below this one.
    Below(String),
    Addresses(IpNet),
}

impl HostPattern {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        // Claude Code writes `domain:example.com`.
        let text = text.trim().trim_start_matches("domain:");
        if let Ok(range) = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self { hosts: Hosts::Addresses(range), port: None });
        }
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| CURE)?)),
            None => (text, None),
        };
        let parent = host.strip_prefix("*.");
        let hosts = match (Host::parse(parent.unwrap_or(host)).map_err(|_| CURE)?, parent) {
            (Host::Domain(name), _) if name.contains('*') => return Err(CURE.into()),
            (Host::Domain(name), Some(_)) => Hosts::Below(format!(".{}", name.trim_end_matches('.'))),
            (Host::Domain(name), None) => Hosts::Name(name.trim_end_matches('.').into()),
            (Host::Ipv4(address), None) => Hosts::Addresses(IpAddr::V4(address).into()),
            (Host::Ipv6(address), None) => Hosts::Addresses(address.to_canonical().into()),
            _ => return Err(CURE.into()),
        };
        Ok(Self { hosts, port })
    }

    fn matches(&self, url: &Url) -> bool {
        match (&self.hosts, url.host()) {
            (Hosts::Name(own), Some(Host::Domain(name))) => self.has_port_of(url) && name.trim_end_matches('.') == own,
            (Hosts::Below(end), Some(Host::Domain(name))) => {
                self.has_port_of(url) && name.trim_end_matches('.').ends_with(end)
            }
            (Hosts::Addresses(_), Some(Host::Ipv4(address))) => self.names(url, address.into()),
            (Hosts::Addresses(_), Some(Host::Ipv6(address))) => self.names(url, address.into()),
            _ => false,
        }
    }

    /// Whoever owns a name can point it anywhere, so no name but `localhost` names an address.
    fn names(&self, url: &Url, address: IpAddr) -> bool {
        let address = address.to_canonical();
        match &self.hosts {
            Hosts::Addresses(range) => self.has_port_of(url) && range.contains(&address),
            Hosts::Name(name) => name == "localhost" && address.is_loopback() && self.matches(url),
            Hosts::Below(_) => false,
        }
    }

    fn has_port_of(&self, url: &Url) -> bool {
        self.port.is_none() || self.port == url.port_or_known_default()
    }
}

impl Rules {
    pub(crate) fn judge_url(&self, url: &Url) -> Option<Verdict> {
        decide(self.about(TOOL, true).filter(|rule| host_pattern(rule).is_none_or(|pattern| pattern.matches(url))))
    }

    /// By the rules that name an address to which `url` leads. No wildcard does, not even the rule `*`.
    pub(crate) fn judge_address(&self, url: &Url, address: IpAddr) -> Option<Verdict> {
        decide(self.about(TOOL, true).filter(|rule| host_pattern(rule).is_some_and(|it| it.names(url, address))))
    }
}

fn host_pattern(rule: &Rule) -> Option<&HostPattern> {
    match &rule.pattern {
        Some(Pattern::Host(pattern)) => Some(pattern),
        _ => None,
    }
}

/// The rule for just this host, and for its port if that is an unusual one.
pub fn covering_host(url: &Url) -> Option<String> {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let rule = format!("{TOOL}({}{port})", url.host_str().filter(|host| !host.contains('*'))?);
    Rule::parse(&rule, Action::Allow).ok().map(|_| rule)
}
