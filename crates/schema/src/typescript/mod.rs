//! TypeScript declarations of tools, for a model that writes a script.
//!
//! Every object starts as a stub. Stubs are filled in, the shallow ones first, for as long as there
//! is room. An object that is used once is written in place, and any other gets a name, which also
//! ends recursion.

mod shapes;
mod text;

use std::collections::BTreeSet;

use self::shapes::{MORE, Piece, Shapes, Text};
use crate::{Fitted, Part, size};

const INT: &str = "/** A bigint only past 2^53. */ type Int = number | bigint;\n";
const ABRIDGED: &str = "/** Fields that are left out here. */ type More = {[key: string]: any};\n";

/// What is declared of one tool.
pub enum Signature<'d> {
    /// `tools.NAME`, as a function.
    Function {
        /// The tool's name.
        name: &'d str,
        /// What it takes.
        arguments: Part<'d>,
        /// What it gives, if that is described.
        result: Option<Part<'d>>,
        /// Whether it is filled in after the others, and has no comments.
        is_minor: bool,
    },
    /// One part of its arguments or its result, as the type `Part`.
    Part(Part<'d>),
}

/// A module that declares these, in at most `room` bytes as a JSON string. Nothing, if there is no
/// room even for their names. `tidy` rewrites each description.
pub fn declarations<'d>(
    signatures: &[Signature<'d>],
    room: usize,
    tidy: &'d dyn Fn(&str) -> String,
) -> Option<Fitted<String>> {
    let mut shapes = Shapes::new(room, tidy);
    let (mut functions, mut module) = (Text::default(), Text::default());
    for signature in signatures {
        match signature {
            Signature::Function { name, arguments, result, is_minor } => {
                let level = if *is_minor { shapes::MINOR_LEVEL } else { 0 };
                let is_optional = arguments.views.iter().all(|view| {
                    view.variants(arguments.document).iter().any(|it| it.required.is_empty())
                });
                let mark = if is_optional { "?" } else { "" };
                functions.push(format!("{}: (args{mark}: ", text::key(name)));
                functions.append(shapes.of(arguments, level));
                functions.push(") => Promise<");
                match result {
                    Some(result) => functions.append(shapes.of(result, level + 1)),
                    None => functions.push("unknown"),
                }
                functions.push(">;\n");
            }
            Signature::Part(part) => {
                module.push("export type Part = ");
                module.append(shapes.of(part, 0));
                module.push(";\n");
            }
        }
    }
    if !functions.0.is_empty() {
        module.push("export declare const tools: {\n");
        module.append(functions);
        module.push("};\n");
    }
    shapes.fill(&module, room.checked_sub(size(&INT) + size(&ABRIDGED))?)?;
    Some(Printer::new(&shapes, &module).module(&module))
}

struct Printer<'s, 'd> {
    shapes: &'s Shapes<'d>,
    /// How often each shape is written.
    uses: Vec<usize>,
    /// The words such as `Int` that need a declaration.
    words: BTreeSet<&'static str>,
}

impl<'s, 'd> Printer<'s, 'd> {
    fn new(shapes: &'s Shapes<'d>, module: &Text) -> Self {
        let mut printer = Self { shapes, uses: vec![0; shapes.all.len()], words: BTreeSet::new() };
        let mut pending = vec![module];
        while let Some(text) = pending.pop() {
            for piece in &text.0 {
                match *piece {
                    Piece::Shape(at) => {
                        pending.extend((printer.uses[at] == 0).then_some(&shapes.all[at].body));
                        printer.uses[at] += 1;
                    }
                    Piece::Word(word) => _ = printer.words.insert(word),
                    Piece::Code(_) => {}
                }
            }
        }
        printer
    }

    fn module(&self, module: &Text) -> Fitted<String> {
        let mut shown = self.print(module);
        for (_, shape) in self.shapes.all.iter().enumerate().filter(|(at, _)| self.is_named(*at)) {
            shown += &format!("type {} = {};\n", shape.name, self.print(&shape.body));
        }
        let has_stubs = self.words.contains(MORE);
        shown.extend(self.words.contains(shapes::INT).then_some(INT));
        shown.extend(has_stubs.then_some(ABRIDGED));
        Fitted { shown, is_abridged: has_stubs || self.shapes.has_lost_detail }
    }

    fn is_named(&self, at: usize) -> bool {
        self.uses[at] > 1 && !self.shapes.all[at].is_bare()
    }

    fn print(&self, text: &Text) -> String {
        let print = |piece: &Piece| match *piece {
            Piece::Code(ref code) => code.clone(),
            Piece::Word(word) => word.to_owned(),
            Piece::Shape(at) if self.is_named(at) => self.shapes.all[at].name.clone(),
            Piece::Shape(at) => self.print(&self.shapes.all[at].body),
        };
        text.0.iter().map(print).collect()
    }
}
