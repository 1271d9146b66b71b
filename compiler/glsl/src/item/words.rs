//! The little that splitting and naming items needs to know about words, whatever the dialect.

/// Whether a word is a qualifier in some dialect. Errs towards yes, which keeps an item whole.
pub(super) fn is_qualifier(word: &str) -> bool {
    const VENDORS: [&str; 6] = ["EXT", "NV", "KHR", "AMD", "ARM", "QCOM"];
    is_storage(word)
        || takes_arguments(word)
        || matches!(word, "const" | "inout" | "precise" | "invariant" | "highp" | "mediump" | "lowp")
        || matches!(word, "flat" | "smooth" | "noperspective" | "centroid" | "sample" | "patch")
        || matches!(word, "volatile" | "restrict" | "readonly" | "writeonly" | "nonprivate" | "nontemporal")
        || matches!(word, "resourceheap" | "samplerheap")
        || word.ends_with("coherent")
        || VENDORS.iter().any(|vendor| word.ends_with(vendor))
}

/// Whether a word gives a variable storage that only a global one can have.
pub(super) fn is_storage(word: &str) -> bool {
    matches!(word, "uniform" | "buffer" | "shared" | "in" | "out" | "attribute" | "varying")
}

/// Whether a `(` after this word belongs to a qualifier or a type, and not to a function.
pub(super) fn takes_arguments(word: &str) -> bool {
    matches!(word, "layout" | "subroutine")
        || word.strip_prefix("spirv_").is_some_and(|rest| {
            ["instruction", "execution_mode", "decorate", "type", "storage_class", "by_reference", "literal"]
                .iter()
                .any(|known| rest.starts_with(known))
        })
}

pub(super) fn is_statement_keyword(word: &str) -> bool {
    matches!(word, "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "return")
}
