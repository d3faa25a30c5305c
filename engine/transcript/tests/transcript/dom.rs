//! A model of a browser's page: it parses entries and applies patches, and is strict about both.

use std::collections::BTreeMap;

use atlas_protocol::{Entry, Html, Patch, Seq};

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Text(String),
    /// What stands between the start tag's brackets, and the children.
    Element(String, Vec<Node>),
}

pub fn parse(html: &str) -> Vec<Node> {
    assert!(!html.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{html:?}");
    let mut open = vec![(String::new(), Vec::new())];
    for (index, piece) in html.split('<').enumerate() {
        let (tag, text) = if index == 0 { ("", piece) } else { piece.split_once('>').expect(html) };
        if let Some(name) = tag.strip_prefix('/') {
            let (start, children) = open.pop().unwrap();
            assert_eq!(start.split(' ').next(), Some(name), "{html}");
            open.last_mut().expect(html).1.push(Node::Element(start, children));
        } else if let Some(void) = tag.strip_suffix('/') {
            open.last_mut().unwrap().1.push(Node::Element(void.trim_end().to_owned(), Vec::new()));
        } else if index > 0 {
            open.push((tag.to_owned(), Vec::new()));
        }
        if !text.is_empty() {
            let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"");
            open.last_mut().unwrap().1.push(Node::Text(text.replace("&amp;", "&")));
        }
    }
    assert_eq!(open.len(), 1, "{html}");
    open.remove(0).1
}

impl Node {
    pub fn name(&self) -> &str {
        self.tag().split(' ').next().unwrap()
    }

    pub fn tag(&self) -> &str {
        match self {
            Self::Text(_) => "",
            Self::Element(tag, _) => tag,
        }
    }

    pub fn attribute(&self, name: &str) -> &str {
        let (_, rest) = self
            .tag()
            .split_once(&format!(" {name}=\""))
            .unwrap_or_else(|| panic!("{}", self.tag()));
        rest.split('"').next().unwrap()
    }

    pub fn children(&self) -> &[Node] {
        match self {
            Self::Text(_) => &[],
            Self::Element(_, children) => children,
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Element(_, children) => children.iter().map(Self::text).collect(),
        }
    }

    /// It and its descendants, where their start tags hold `words`.
    pub fn find(&self, words: &str) -> Vec<&Node> {
        let own = (matches!(self, Self::Element(..)) && self.tag().contains(words)).then_some(self);
        own.into_iter().chain(self.children().iter().flat_map(|child| child.find(words))).collect()
    }

    pub fn children_mut(&mut self) -> &mut Vec<Node> {
        let Self::Element(_, children) = self else { panic!("a path leads through text") };
        children
    }

    fn splice(&mut self, path: &[u32], keep: usize, text: &str, html: &[Html]) {
        let (children, index) = (self.children_mut(), path[0] as usize);
        if path.len() > 1 {
            children.truncate(index + 1);
            children[index].splice(&path[1..], keep, text, html);
        } else if keep > 0 {
            children.truncate(index + 1);
            let Self::Text(old) = &mut children[index] else {
                panic!("text is kept of an element")
            };
            let units: Vec<_> = old.encode_utf16().collect();
            *old = String::from_utf16(&units[..keep]).unwrap() + text;
        } else {
            children.drain(index..);
        }
        children.extend(html.get(path.len() - 1).map(|html| parse(html)).unwrap_or_default());
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dom(pub BTreeMap<Seq, Node>);

impl Dom {
    pub fn of(entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut dom = Self::default();
        dom.apply(&entries.into_iter().map(Patch::Put).collect::<Vec<_>>());
        dom
    }

    pub fn apply(&mut self, patches: &[Patch]) {
        let wire = serde_json::to_string(patches).unwrap();
        for patch in serde_json::from_str::<Vec<Patch>>(&wire).unwrap() {
            match patch {
                Patch::Put(Entry { id, html }) => {
                    let [node] = parse(&html).try_into().unwrap();
                    assert!(node.tag().contains(&format!(r#" id="e{id}""#)), "{html}");
                    self.0.insert(id, node);
                }
                Patch::Pins(_) => {}
                Patch::Gap => self.0.clear(),
                Patch::Splice(splice) => {
                    assert!(splice.html.len() < splice.path.len(), "{splice:?} leaves its part");
                    let entry = self.0.get_mut(&splice.entry).unwrap();
                    let part = &mut entry.children_mut()[splice.path[0] as usize];
                    part.splice(
                        &splice.path[1..],
                        splice.keep as usize,
                        &splice.text,
                        &splice.html,
                    );
                }
            }
        }
    }

    pub fn find(&self, words: &str) -> Vec<&Node> {
        self.0.values().flat_map(|entry| entry.find(words)).collect()
    }

    pub fn texts(&self, words: &str) -> Vec<String> {
        self.find(words).into_iter().map(Node::text).collect()
    }

    /// The text of each entry that shows, apart from the lines that end turns.
    pub fn entries(&self) -> Vec<String> {
        let shows =
            |entry: &&Node| !["entry gone", "entry ending"].contains(&entry.attribute("class"));
        self.0.values().filter(shows).map(Node::text).collect()
    }
}
