//! The syntax tree of a CRS's well-known text, in any of its versions.

const MAX_DEPTH: usize = 16;

/// `KEYWORD["text", 1.5, CHILD[…], …]`
#[derive(Debug, Default)]
pub(super) struct Node<'a> {
    pub keyword: &'a str,
    pub values: Vec<&'a str>,
    pub children: Vec<Node<'a>>,
    /// All of it, from its keyword to its closing bracket.
    pub text: &'a str,
}

/// The position of the quote that ends a string. A quote within it is doubled.
fn closing_quote(text: &str) -> Option<usize> {
    let mut end = text.find('"')?;
    while text[end..].starts_with("\"\"") {
        end += 2 + text[end + 2..].find('"')?;
    }
    Some(end)
}

impl<'a> Node<'a> {
    /// The node that `text` starts with.
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::parse_at(text, 0)
    }

    fn parse_at(text: &'a str, depth: usize) -> Option<Self> {
        if depth >= MAX_DEPTH {
            return None;
        }
        let (keyword, mut rest) = text.split_once(['[', '('])?;
        let mut node = Self { keyword: keyword.trim(), ..Self::default() };
        loop {
            rest = rest.trim_start_matches(|next: char| next == ',' || next.is_whitespace());
            if let Some(quoted) = rest.strip_prefix('"') {
                let end = closing_quote(quoted)?;
                node.values.push(&quoted[..end]);
                rest = &quoted[end + 1..];
                continue;
            }
            let (word, after) = rest.split_at(rest.find(['[', '(', ']', ')', ','])?);
            if after.starts_with(['[', '(']) {
                let child = Self::parse_at(rest, depth + 1)?;
                rest = &rest[child.text.len()..];
                node.children.push(child);
                continue;
            }
            rest = &after[1..];
            node.values.extend(Some(word.trim()).filter(|word| !word.is_empty()));
            if !after.starts_with(',') {
                node.text = &text[..text.len() - rest.len()];
                return Some(node);
            }
        }
    }

    pub fn is(&self, keyword: &str) -> bool {
        self.keyword.eq_ignore_ascii_case(keyword)
    }

    pub fn child(&self, keyword: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.is(keyword))
    }

    /// The first child with one of these keywords.
    pub fn any_child(&self, keywords: &[&str]) -> Option<&Self> {
        keywords.iter().find_map(|keyword| self.child(keyword))
    }

    pub fn all(&self, keyword: &str) -> Vec<&Self> {
        self.children.iter().filter(|child| child.is(keyword)).collect()
    }

    pub fn name(&self) -> &'a str {
        self.values.first().copied().unwrap_or_default()
    }

    pub fn number(&self, i: usize) -> Option<f64> {
        self.values.get(i)?.parse().ok().filter(|number: &f64| number.is_finite())
    }
}
