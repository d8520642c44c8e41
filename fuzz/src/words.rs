//! Bash's splitting of simple commands into words, to compare the grammar's reading with.

const KEYWORDS: [&str; 10] = ["!", "do", "done", "elif", "else", "fi", "if", "then", "until", "while"];

/// The words of each command, without their quotes. Nothing, if `text` has more than quotes, comments and separators.
pub fn commands(text: &str) -> Option<Vec<Vec<String>>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), None::<String>);
    let (mut characters, mut quote) = (text.chars().chain(['\n']), None);
    while let Some(c) = characters.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => word.get_or_insert_default().push(c),
            (_, '$' | '`') | (None, '<' | '>' | '(' | ')' | '{' | '}') => return None,
            (_, '\\') => match characters.next()? {
                '\n' => {}
                next if quote.is_some() && !"$`\"\\".contains(next) => word.get_or_insert_default().extend([c, next]),
                next => word.get_or_insert_default().push(next),
            },
            (None, '\'' | '"') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (None, ' ' | '\t') => words.extend(word.take()),
            (None, '#') if word.is_none() => {
                characters.find(|&c| c == '\n');
                commands.push(std::mem::take(&mut words));
            }
            (None, '\n' | ';' | '&' | '|') => {
                words.extend(word.take());
                commands.push(std::mem::take(&mut words));
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    commands.retain(|words| !words.is_empty());
    // A keyword opens a compound command, and assignments alone are listed one by one.
    let is_simple = |words: &Vec<String>| !KEYWORDS.contains(&words[0].as_str()) && !words[0].contains('=');
    (word.is_none() && words.is_empty() && commands.iter().all(is_simple)).then_some(commands)
}
