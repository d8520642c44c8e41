//! The examples at the end of each command's help.

pub const TENUTO: &str = "\
Examples:
  tenuto demo
  tenuto run --base-url http://localhost:11434/v1 'What is the capital of Norway?'
  tenuto chat
  tenuto requests list
  tenuto serve";

pub const RUN: &str = "\
Examples:
  tenuto run 'What is the capital of Norway?'
  git diff | tenuto run 'Review this change.'
  tenuto run --base-url http://localhost:11434/v1 --model qwen3 'Hello.'
  tenuto run --allow 'write(src/**)' --verify 'cargo test' --max-time 10m 'Fix the failing test.'
  tenuto run --untrusted --no-network --on-ask deny --schema review.json 'Review this branch.'
  tenuto run --json 'Hello.' | tail -n 1
  tenuto run --resume 3f2a 'And of Sweden?'
  tenuto run --resume 3f2a                    # carry its last run on, or print that run's answer

Exit codes:
  0 completed, 1 failed, 2 bad input, 3 waiting, 4 stopped from elsewhere, 5 budget spent,
  6 a refusal ended the run, 130 Ctrl-C, 141 stdout closed, 143 SIGTERM";

pub const ACP: &str = "\
An editor starts this command. Give it in the editor's settings for a custom agent.

Examples:
  tenuto acp
  tenuto acp --allow read --allow 'bash(cargo test *)'";

pub const CHAT: &str = "\
Ctrl-C stops a reply, Ctrl-D leaves, and /help lists the commands.

Examples:
  tenuto chat
  tenuto chat --continue
  tenuto chat --resume 3f2a
  tenuto chat --base-url https://llm.example.com/v1 --api-key-env GATEWAY_KEY";

pub const SESSIONS: &str = "\
Examples:
  tenuto sessions list
  tenuto sessions show 3f2a
  tenuto sessions export 3f2a > events.jsonl
  tenuto sessions delete 3f2a 9c41";

pub const REQUESTS: &str = "\
Examples:
  tenuto requests list
  tenuto requests approve 7b1d
  tenuto requests approve 7b1d --arguments '{\"euros\": 20}'
  tenuto requests approve 7b1d --for-session
  tenuto requests deny 7b1d --reason 'Ask the customer first.'
  tenuto requests answer e05c 'Refunded 20 euros.'";

pub const JOBS: &str = "\
Examples:
  tenuto jobs list 3f2a
  tenuto jobs output 3f2a job-1
  tenuto jobs stop 3f2a job-1";

pub const TIMERS: &str = "\
A timer is delivered by a runtime that is running then, such as `tenuto serve`, or else by the next one.

Examples:
  tenuto timers add 3f2a --after 3d --cancel-on-message 'Ask whether the refund has arrived.'
  tenuto timers add 3f2a --cron '0 9 * * MON-FRI' --timezone Europe/Berlin 'Sum up the open issues.'
  tenuto timers list 3f2a
  tenuto timers stop 3f2a 1";

pub const STALLS: &str = "\
Examples:
  tenuto stalls
  tenuto stalls --label app=refunds --json";

pub const USAGE: &str = "\
Examples:
  tenuto usage
  tenuto usage --session 3f2a
  tenuto usage --since 2026-01-01 --group-by day
  tenuto usage --label app=refunds --group-by label:customer";

pub const SEATS: &str = "\
Examples:
  tenuto seats list
  tenuto seats send shop 'Review the checkout.'
  tenuto seats spawn shop/tester 'Test what the lead builds.' --kick 'Start with the cart.'
  tenuto seats mail shop/tester
  tenuto seats despawn shop/tester";

pub const MCP: &str = "\
Examples:
  tenuto mcp login tracker
  tenuto mcp login https://tracker.example/mcp --client-id my-client --port 8976
  tenuto mcp logout tracker
  tenuto mcp prompt tracker
  tenuto mcp prompt tracker triage team=web | tenuto run";

pub const DOCTOR: &str = "\
It asks the model for one short reply, and starts the MCP servers that are trusted. It exits with 1 if a check fails.

Examples:
  tenuto doctor
  tenuto doctor --model qwen3 --trust
  tenuto doctor --json";

pub const STORE: &str = "\
Examples:
  tenuto store check
  tenuto store copy postgres://tenuto@db.example.com/tenuto";

pub const COMPLETIONS: &str = "\
Examples:
  source <(tenuto completions bash)
  tenuto completions zsh > ~/.zfunc/_tenuto
  tenuto completions fish > ~/.config/fish/completions/tenuto.fish";
