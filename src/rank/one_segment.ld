/* An empty library as one mapping, since every mapping makes each fork slower. */
PHDRS { all PT_LOAD FILEHDR PHDRS; dynamic PT_DYNAMIC; stack PT_GNU_STACK FLAGS(6); }
SECTIONS {
  . = SIZEOF_HEADERS;
  .dynsym : { *(.dynsym) } :all
  .dynstr : { *(.dynstr) } :all
  .gnu.hash : { *(.gnu.hash) } :all
  .dynamic : { *(.dynamic) } :all :dynamic
  /DISCARD/ : { *(.note.*) *(.eh_frame) }
}
