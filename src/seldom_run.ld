/* Keeps code that a chatting bot does not run apart from the code that it does.

   Linux loads a program in pieces of 64 KiB or more, so one function in use brings its neighbours into memory too.
   Each function has a section named after its path, and these patterns match parts of that name. A pattern that no
   longer matches costs a little memory, and nothing else. */

SECTIONS {
    .text.seldom : {
        /* The built-in models */
        *(.text.*candle_* .text.*gemm* .text.*tokenizers* .text.*rayon* .text.*fancy_regex* .text.*daachorse*)
        *(.text.*teahouse*llm*builtin*)
        /* Documents and web pages */
        *(.text.*pdf_oxide* .text.*brotli* .text.*quick_xml* .text.*rbook* .text.*N3zip* .text.*zopfli*)
        *(.text.*html5ever* .text.*dom_query* .text.*dom_smoothie* .text.*selectors* .text.*pulldown_cmark*)
        *(.text.*teahouse*documents*)
        /* Pictures and persona files */
        *(.text.*zune_* .text.*tiff* .text.*N5image* .text.*image_webp* .text.*N3png* .text.*N3gif*)
        *(.text.*saphyr* .text.*serde_path_to_error* .text.*teahouse*cards* .text.*teahouse*app*personas*)
        /* Tools and teams. serde's private code reads the untagged enums of MCP. */
        *(.text.*rmcp* .text.*serde*private* .text.*fend_core* .text.*teahouse*engine*team*)
        /* PostgreSQL and the health port */
        *(.text.*sqlx_postgres* .text.*axum*)
        /* The terminal */
        *(.text.*clap_complete* .text.*indicatif* .text.*crossterm* .text.*rustyline* .text.*teahouse*terminal*)
        *(.text.*teahouse*cli*persona* .text.*teahouse*cli*setup*)
        /* Backtraces, and sorting, which is compiled once for each type and mostly for those above */
        *(.text.*gimli* .text.*addr2line* .text.*N4core5slice4sort*)
    }
}
INSERT AFTER .text;
