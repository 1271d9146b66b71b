//! Analyses, optimisations and lowerings of the IR.
