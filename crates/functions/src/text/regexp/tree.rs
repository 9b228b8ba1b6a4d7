//! A parsed regular expression, and its text in the syntax of `regex-automata`.

/// Whether a part of a pattern takes as much or as little text as it can.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Greed {
    Longest,
    Shortest,
}

pub(super) enum Node {
    /// One character of a set, as translated text.
    Set(String),
    /// A condition on a position, as translated text.
    Constraint(&'static str),
    /// Alternatives. Groups that capture are numbered from 1.
    Group { number: Option<usize>, branches: Vec<Vec<Node>> },
    /// `{m}` has no greed of its own.
    Repeat { body: Box<Node>, min: u32, max: Option<u32>, greed: Option<Greed> },
}

impl Node {
    /// The translation, which matches the same texts but has neither greed nor captures.
    pub fn source(&self) -> String {
        match self {
            Node::Set(source) => source.clone(),
            Node::Constraint(source) => (*source).to_owned(),
            Node::Group { branches, .. } => {
                let branches: Vec<_> = branches.iter().map(|branch| source_of(branch)).collect();
                format!("(?:{})", branches.join("|"))
            }
            Node::Repeat { body, min, max, .. } => body.repeated(*min, *max),
        }
    }

    /// The translation of `min` to `max` repetitions.
    pub fn repeated(&self, min: u32, max: Option<u32>) -> String {
        format!("{}{{{min},{}}}", self.source(), max.map(|max| max.to_string()).unwrap_or_default())
    }

    /// That of the first quantifier. Alternatives always take the longest match.
    pub fn greed(&self) -> Option<Greed> {
        match self {
            Node::Set(_) | Node::Constraint(_) | Node::Repeat { max: Some(0), .. } => None,
            Node::Group { branches, .. } => match branches.as_slice() {
                [only] => greed_of(only),
                _ => Some(Greed::Longest),
            },
            Node::Repeat { body, greed, .. } => greed.or_else(|| body.greed()),
        }
    }

    pub fn captures(&self) -> bool {
        self.contains(&|node| matches!(node, Node::Group { number: Some(_), .. }))
    }

    /// Whether `test` holds for this node or one within it that can take part in a match.
    pub fn contains(&self, test: &dyn Fn(&Node) -> bool) -> bool {
        match self {
            _ if test(self) => true,
            Node::Set(_) | Node::Constraint(_) | Node::Repeat { max: Some(0), .. } => false,
            Node::Group { branches, .. } => branches.iter().flatten().any(|node| node.contains(test)),
            Node::Repeat { body, .. } => body.contains(test),
        }
    }
}

pub(super) fn source_of(sequence: &[Node]) -> String {
    sequence.iter().map(Node::source).collect()
}

pub(super) fn greed_of(sequence: &[Node]) -> Option<Greed> {
    sequence.iter().find_map(Node::greed)
}
