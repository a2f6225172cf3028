//! What the syntax tree tells: traits, impls, modules, and the lines that each `cfg` governs.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ExprLit, ImplItem, Item, Lit, Meta, Visibility};

use super::cfg::Cfg;
use super::tokens::impls_in_macro;

/// `mod NAME;`, whose items are in another file.
pub(super) struct Module {
    pub(super) line: usize,
    /// The folders of the inline modules around it.
    pub(super) within: PathBuf,
    pub(super) name: String,
    pub(super) path: Option<String>,
}

#[derive(Default)]
pub(super) struct Syntax {
    /// The line and name of each trait.
    pub(super) traits: Vec<(usize, String)>,
    /// The line of each impl block, and the name of its trait unless it is inherent.
    pub(super) impls: Vec<(usize, Option<String>)>,
    pub(super) impls_in_macros: usize,
    /// The line of each public item.
    pub(super) public_items: Vec<usize>,
    pub(super) modules: Vec<Module>,
    /// Lines that are built only on a condition.
    pub(super) gates: Vec<(RangeInclusive<usize>, Cfg)>,
}

impl Syntax {
    pub(super) fn of(file: &syn::File) -> Self {
        let mut visitor = Visitor::default();
        visitor.found.gates.extend(
            file.attrs
                .iter()
                .filter_map(gate)
                .map(|cfg| (1..=usize::MAX, cfg)),
        );
        visitor.visit_file(file);
        find_public_items(&file.items, &mut visitor.found.public_items);
        visitor.found
    }

    /// The conditions on which `line` is built.
    pub(super) fn conditions(&self, line: usize) -> impl Iterator<Item = &Cfg> {
        self.gates
            .iter()
            .filter(move |(lines, _)| lines.contains(&line))
            .map(|(_, cfg)| cfg)
    }
}

/// Finds each item that is marked `pub`, and each item of a public trait. A re-export is not a new
/// item, and neither is a method that implements a trait.
fn find_public_items(items: &[Item], lines: &mut Vec<usize>) {
    for item in items {
        let visibility = match item {
            Item::Const(item) => &item.vis,
            Item::Enum(item) => &item.vis,
            Item::Fn(item) => &item.vis,
            Item::Static(item) => &item.vis,
            Item::Struct(item) => &item.vis,
            Item::Type(item) => &item.vis,
            Item::Union(item) => &item.vis,
            Item::Mod(module) => {
                if let Some((_, items)) = &module.content {
                    find_public_items(items, lines);
                }
                &module.vis
            }
            Item::Trait(item) => {
                if line_if_public(&item.vis).is_some() {
                    lines.extend(item.items.iter().map(|member| member.span().end().line));
                }
                &item.vis
            }
            Item::Impl(block) => {
                lines.extend(block.items.iter().filter_map(line_if_public_member));
                continue;
            }
            _ => continue,
        };
        lines.extend(line_if_public(visibility));
    }
}

fn line_if_public_member(member: &ImplItem) -> Option<usize> {
    match member {
        ImplItem::Const(item) => line_if_public(&item.vis),
        ImplItem::Fn(item) => line_if_public(&item.vis),
        _ => None,
    }
}

fn line_if_public(visibility: &Visibility) -> Option<usize> {
    match visibility {
        Visibility::Public(keyword) => Some(keyword.span.start().line),
        _ => None,
    }
}

#[derive(Default)]
struct Visitor {
    found: Syntax,
    within: PathBuf,
    /// The conditions among the attributes of the innermost node that can have any.
    pending: Vec<Cfg>,
    /// That node has got past its own attributes, which are visited first.
    closed: bool,
}

/// Visits these kinds of node so that each takes the conditions on its own attributes.
macro_rules! gated {
    ($($method:ident($node:ident)),*) => {$(
        fn $method(&mut self, node: &'ast syn::$node) {
            let outer = std::mem::take(&mut self.pending);
            self.closed = false;
            visit::$method(self, node);
            self.closed = true;
            for cfg in std::mem::replace(&mut self.pending, outer) {
                let span = node.span();
                self.found.gates.push((span.start().line..=span.end().line, cfg));
            }
        }
    )*};
}

impl<'ast> Visit<'ast> for Visitor {
    gated! {
        visit_item(Item), visit_impl_item(ImplItem), visit_trait_item(TraitItem),
        visit_foreign_item(ForeignItem), visit_stmt(Stmt), visit_expr(Expr), visit_arm(Arm),
        visit_field(Field), visit_field_value(FieldValue), visit_variant(Variant),
        visit_fn_arg(FnArg), visit_generic_param(GenericParam), visit_pat(Pat)
    }

    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        self.pending
            .extend(gate(attribute).filter(|_| !self.closed));
    }

    fn visit_ident(&mut self, _: &'ast syn::Ident) {
        self.closed = true;
    }

    fn visit_item_trait(&mut self, item: &'ast syn::ItemTrait) {
        self.found
            .traits
            .push((item.ident.span().start().line, item.ident.to_string()));
        visit::visit_item_trait(self, item);
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        let name = item
            .trait_
            .as_ref()
            .and_then(|(path, _)| path.segments.last())
            .map(|last| last.ident.to_string());
        self.found
            .impls
            .push((item.impl_token.span.start().line, name));
        visit::visit_item_impl(self, item);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.found.impls_in_macros += impls_in_macro(call.tokens.clone());
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        let name = item.ident.unraw().to_string();
        let path = item.attrs.iter().find_map(path);
        let within = self.within.clone();
        self.within.push(path.as_ref().unwrap_or(&name));
        visit::visit_item_mod(self, item);
        if item.content.is_none() {
            let line = item.ident.span().start().line;
            self.found.modules.push(Module {
                line,
                within: within.clone(),
                name,
                path,
            });
        }
        self.within = within;
    }
}

/// `#[test]` and `#[tokio::test]` are as good as `#[cfg(test)]`.
fn gate(attribute: &Attribute) -> Option<Cfg> {
    match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => Some(Cfg::parse(list.tokens.clone())),
        meta => meta
            .path()
            .segments
            .last()
            .filter(|last| last.ident == "test")
            .map(|_| Cfg::Test),
    }
}

fn path(attribute: &Attribute) -> Option<String> {
    match attribute
        .meta
        .require_name_value()
        .ok()
        .filter(|pair| pair.path.is_ident("path"))?
        .value
    {
        Expr::Lit(ExprLit {
            lit: Lit::Str(ref text),
            ..
        }) => Some(text.value()),
        _ => None,
    }
}
