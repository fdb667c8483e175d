//! Ranks tools for a query in plain words.

mod words;

use std::collections::HashMap;

use mcpgen_catalog::Effect;

/// What is known of one tool.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub name: &'a str,
    pub title: &'a str,
    pub description: &'a str,
    pub tags: &'a [String],
    /// Empty for a tool without a route, as is `path`.
    pub method: &'a str,
    pub path: &'a str,
    pub effect: Effect,
}

#[derive(Debug)]
pub(crate) struct Index {
    names: Vec<String>,
    postings: HashMap<String, Vec<(usize, f32)>>,
}

impl Index {
    pub(crate) fn new<'a>(candidates: impl Iterator<Item = Candidate<'a>>) -> Self {
        let mut index = Self { names: Vec::new(), postings: HashMap::new() };
        for (position, tool) in candidates.enumerate() {
            index.names.push(tool.name.to_lowercase());
            for (text, weight) in [(tool.name, 1.0), (tool.title, 1.0), (tool.path, 0.5)] {
                let weight = weight / (words::split(text).count() as f32).sqrt();
                for word in words::split(text) {
                    let stem = words::stem(&word.to_lowercase());
                    index.postings.entry(stem).or_default().push((position, weight));
                }
            }
        }
        index
    }

    /// The positions of the best tools among those admitted, best first.
    pub(crate) fn search(
        &self,
        query: &str,
        limit: usize,
        admit: &dyn Fn(usize) -> bool,
    ) -> Vec<usize> {
        let query = query.to_lowercase();
        let mut scores = vec![0.0_f32; self.names.len()];
        for postings in
            words::split(&query).filter_map(|word| self.postings.get(&words::stem(word)))
        {
            let rarity = (1.0 + self.names.len() as f32 / postings.len() as f32).ln();
            postings.iter().for_each(|&(tool, weight)| scores[tool] += weight * rarity);
        }
        let required: Vec<_> = query.split(' ').filter_map(|word| word.strip_prefix('+')).collect();
        let mut found: Vec<_> = (0..scores.len()).filter(|&tool| scores[tool] > 0.0).collect();
        found.retain(|&tool| required.iter().all(|word| self.names[tool].contains(word)));
        found.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        found.into_iter().filter(|&tool| admit(tool)).take(limit).collect()
    }
}

/// The API's areas, biggest first, joined by commas.
pub(crate) fn areas<'a>(
    candidates: impl Iterator<Item = Candidate<'a>>,
    max_bytes: usize,
) -> String {
    let mut sizes = HashMap::<&str, usize>::new();
    for tool in candidates {
        let area = tool.tags.first().map(String::as_str).or_else(|| words::split(tool.name).next());
        *sizes.entry(area.unwrap_or_default()).or_default() += 1;
    }
    let mut areas: Vec<_> = sizes.into_iter().collect();
    areas.sort_by_key(|&(area, size)| (std::cmp::Reverse(size), area));
    let mut used = 0;
    let fitting = areas.into_iter().map(|(area, _)| area).take_while(|area| {
        used += area.len() + 2;
        used <= max_bytes
    });
    fitting.collect::<Vec<_>>().join(", ")
}
