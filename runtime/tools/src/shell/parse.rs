//! Reads a script with tree-sitter's bash grammar.
//!
//! The grammar is made for editors, and in places reads text otherwise than bash does. So its tree is believed only
//! where the text between and inside its tokens could not mean more to bash.

use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{Command, Redirection, Script, Word};

const MAX_BYTES: usize = 256 << 10;
const MAX_TIME: Duration = Duration::from_secs(2);
/// Each command holds the text of those inside it, so depth multiplies memory.
const MAX_DEPTH: usize = 200;
const MAX_QUOTED_DEPTH: usize = 3;

/// Constructs that neither set a variable nor evaluate one as code, as arithmetic and subscripts do.
const PLAIN: &str = "program list pipeline subshell compound_statement negated_command redirected_statement command \
    command_name word number string string_content raw_string concatenation command_substitution process_substitution \
    simple_expansion expansion variable_name special_variable_name variable_assignment file_redirect file_descriptor \
    herestring_redirect heredoc_redirect heredoc_start heredoc_body heredoc_content heredoc_end comment if_statement \
    elif_clause else_clause while_statement do_group";

impl Script {
    pub fn parse(text: &str) -> Self {
        Self::parse_within(text, MAX_QUOTED_DEPTH, Instant::now() + MAX_TIME)
    }

    fn parse_within(text: &str, depth: usize, deadline: Instant) -> Self {
        let Some(tree) = tree(text, deadline) else { return Self::default() };
        let root = tree.root_node();
        let has_control = text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'));
        let is_whole = is_blank(&text[..root.start_byte()]) && is_blank(&text[root.end_byte()..]);
        // Bash joins continued lines before it looks at what follows a `$`.
        let is_legible = !root.has_error() && !has_control && is_whole && !text.contains("$\\\n");
        let mut reader = Reader { text, script: Self { is_legible, is_plain: true, ..Self::default() } };
        let mut pending = vec![(root, "", 0)];
        while let Some((node, parent, level)) = pending.pop() {
            let children: Vec<Node> = node.children(&mut node.walk()).collect();
            reader.read(node, parent, &children);
            if level < MAX_DEPTH {
                pending.extend(children.into_iter().rev().map(|child| (child, node.kind(), level + 1)));
            } else {
                reader.script.is_legible = false;
            }
        }

        let mut script = reader.script;
        script.is_plain &= script.is_legible;
        for text in script.commands.iter().flat_map(Command::scripts) {
            let inner = text.filter(|_| depth > 0).map(|text| Self::parse_within(&text, depth - 1, deadline));
            let inner = inner.unwrap_or_default();
            script.is_legible &= inner.is_legible;
            script.quoted.extend(inner.commands.into_iter().chain(inner.quoted));
            script.redirections.extend(inner.redirections);
        }
        script
    }
}

fn tree(text: &str, deadline: Instant) -> Option<Tree> {
    if text.len() > MAX_BYTES || Instant::now() > deadline {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut is_late = |_: &ParseState| Instant::now() > deadline;
    let options = ParseOptions::new().progress_callback(&mut is_late);
    parser.parse_with_options(&mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(), None, Some(options))
}

struct Reader<'a> {
    text: &'a str,
    script: Script,
}

impl<'a> Reader<'a> {
    fn read(&mut self, node: Node, parent: &str, children: &[Node]) {
        self.script.is_legible &= self.is_as_bash_reads_it(node, children) && !self.is_glued_keyword(node, parent);
        self.script.is_plain &= self.is_plain(node);
        match node.kind() {
            "command" | "declaration_command" | "unset_command" | "test_command" => {
                let words = children.iter().filter(|child| !child.kind().ends_with("_redirect"));
                let assignments = words.clone().take_while(|child| child.kind() == "variable_assignment").count();
                self.script.commands.push(Command { words: words.map(|&word| self.word(word)).collect(), assignments });
            }
            "variable_assignment" if !matches!(parent, "command" | "declaration_command") => {
                self.script.commands.push(Command { words: vec![self.word(node)], assignments: 1 });
            }
            "file_redirect" => self.read_redirection(node, children),
            "do_group" => self.script.has_loop = true,
            _ => {}
        }
    }

    fn read_redirection(&mut self, node: Node, children: &[Node]) {
        let operator = children.iter().find(|child| !child.is_named()).map_or("", Node::kind);
        let targets: Vec<Node> = node.children_by_field_name("destination", &mut node.walk()).collect();
        let (target, arguments) = targets.split_at(targets.len().min(usize::from(!operator.ends_with('-'))));
        // The grammar takes the arguments after a redirection for more targets.
        if !arguments.is_empty() {
            self.script.is_legible = false;
            let arguments: Vec<Word> = arguments.iter().map(|&argument| self.word(argument)).collect();
            self.script.commands.last_mut().into_iter().for_each(|last| last.words.extend(arguments.clone()));
        }
        let Some(&target) = target.first().filter(|target| target.kind() != "process_substitution") else { return };
        let path = self.word(target).literal;
        let is_descriptor = |path: &str| operator.ends_with('&') && (path == "-" || path.parse::<u16>().is_ok());
        if !path.as_deref().is_some_and(|path| path == "/dev/null" || is_descriptor(path)) {
            self.script.redirections.push(Redirection { path, writes: operator.contains('>') });
        }
    }

    fn word(&self, node: Node) -> Word {
        let source = self.source(node);
        let value = (!expands(source)).then(|| shlex::split(source)).flatten();
        let literal = value.and_then(|words| <[String; 1]>::try_from(words).ok()).map(|[word]| word);
        Word { source: source.into(), literal }
    }

    fn is_plain(&self, node: Node) -> bool {
        // Within quotes, a token takes in the spaces before it.
        let source = self.source(node).trim_start();
        match node.kind() {
            "expansion" => source.get(2..source.len().saturating_sub(1)).is_some_and(is_identifier),
            // `{NAME}>file` sets the variable to a descriptor.
            "file_redirect" | "heredoc_redirect" | "herestring_redirect" => {
                !self.text[..node.start_byte()].ends_with('}')
            }
            "compound_statement" => source.starts_with('{'),
            "command_substitution" => !source.starts_with("$(("),
            kind => !node.is_named() || PLAIN.split(' ').any(|plain| plain == kind),
        }
    }

    fn is_as_bash_reads_it(&self, node: Node, children: &[Node]) -> bool {
        let source = self.source(node);
        let mut gaps =
            children.windows(2).map(|pair| self.text.get(pair[0].end_byte()..pair[1].start_byte()).unwrap_or("?"));
        match node.kind() {
            "word" | "number" => !has_unescaped(source, "`$'\"();&|<> \t\n") && !source.contains('\n'),
            "regex" | "extglob_pattern" | "string_content" => !has_substitution(source),
            "raw_string" => source.matches('\'').count() == 2,
            "comment" => self.text[..node.start_byte()].chars().next_back().is_none_or(|c| " \t\n".contains(c)),
            "string" => gaps.all(|gap| gap.trim().is_empty()) && !has_substitution(&self.own_text(children)),
            "concatenation" | "simple_expansion" | "variable_assignment" => gaps.all(str::is_empty),
            "command" => gaps.all(|gap| !gap.is_empty() && is_blank(gap) && !gap.replace("\\\n", "").contains('\n')),
            "file_redirect" | "herestring_redirect" => gaps.all(|gap| gap.trim_matches([' ', '\t']).is_empty()),
            // Within backquotes, bash strips backslashes before it parses, and ends at the next one even in quotes.
            "command_substitution" if source.ends_with('`') => {
                !source.contains('\\') && source.matches('`').count() == 2
            }
            "heredoc_redirect" => self.is_heredoc_sound(node, children).unwrap_or(false),
            "heredoc_body" => true,
            _ => gaps.all(is_blank),
        }
    }

    /// To bash, `!'a'` or `if'a'` is one word, and names another program.
    fn is_glued_keyword(&self, node: Node, parent: &str) -> bool {
        let is_keyword = match node.kind() {
            "!" => parent == "negated_command",
            "{" | "}" => parent == "compound_statement",
            "[" | "[[" => parent == "test_command",
            kind => !node.is_named() && parent != "expansion" && kind.chars().all(|c| c.is_ascii_lowercase()),
        };
        let next = self.text.get(node.end_byte()..).and_then(|rest| rest.chars().next());
        let ends_next = |outer: Node| outer.kind() == "command_substitution" && outer.end_byte() == node.end_byte() + 1;
        is_keyword
            && next.is_some_and(|next| !" \t\n;&|()<>".contains(next))
            && !(next == Some('`') && std::iter::successors(node.parent(), Node::parent).any(ends_next))
    }

    /// It must end where bash ends it, and hold no substitution unless its delimiter is quoted.
    fn is_heredoc_sound(&self, node: Node, children: &[Node]) -> Option<bool> {
        let child = |kind: &str| children.iter().find(|child| child.kind() == kind).copied();
        let (start, end) = (child("heredoc_start")?, child("heredoc_end")?);
        let written = self.source(start);
        let unquoted = ['\'', '"'].iter().find_map(|&quote| written.strip_prefix(quote)?.strip_suffix(quote));
        let delimiter = unquoted.unwrap_or(written);
        let (opening, body) = self.text.get(start.end_byte()..end.start_byte())?.split_once('\n')?;
        let body = if child("<<-").is_some() { body.trim_end_matches('\t') } else { body };
        let opening_end = start.end_byte() + opening.len();
        Some(
            is_identifier(delimiter)
                && self.source(end) == delimiter
                && node.child_by_field_name("argument").is_none()
                && children.iter().all(|child| child.kind().starts_with("heredoc_") || child.end_byte() <= opening_end)
                && (body.is_empty() || body.ends_with('\n'))
                && self.text[end.end_byte()..].chars().next().is_none_or(|next| next == '\n')
                && !body.lines().any(|line| line.trim_start().starts_with(delimiter))
                && (unquoted.is_some() || !(has_substitution(body) || body.contains("\\\n"))),
        )
    }

    /// The text of a string, with a space for each substitution that the grammar found in it.
    fn own_text(&self, children: &[Node]) -> String {
        let is_found =
            |child: &Node| matches!(child.kind(), "command_substitution" | "expansion" | "arithmetic_expansion");
        children.iter().map(|child| if is_found(child) { " " } else { self.source(*child) }).collect()
    }

    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }
}

/// A continued line counts only after a space: without one, bash joins the words on both sides.
fn is_blank(gap: &str) -> bool {
    gap.replace(" \\\n", " ").chars().all(|c| " \t\n".contains(c))
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn has_unescaped(text: &str, special: &str) -> bool {
    let mut is_escaped = false;
    text.chars().any(|c| {
        let is_found = !is_escaped && special.contains(c);
        is_escaped = !is_escaped && c == '\\';
        is_found
    })
}

fn has_substitution(text: &str) -> bool {
    let live = text.replace("\\\\", " ").replace("\\\n", "").replace("\\$", " ").replace("\\`", " ");
    ["`", "$(", "${", "$["].iter().any(|opening| live.contains(opening))
}

/// Whether bash would do more to a word than take off its quotes.
fn expands(word: &str) -> bool {
    let (mut quote, mut characters) = (None, word.chars());
    while let Some(c) = characters.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            (_, '$' | '`') | (None, '*' | '?' | '(') => return true,
            (None, '[') if word != "[" && word != "[[" => return true,
            (None, '{') if word.contains(',') || word.contains("..") => return true,
            (None, '\'' | '"') => quote = Some(c),
            _ => {}
        }
    }
    word.starts_with('~')
}
