" Lanescope's IR, in its text form.

if exists('b:current_syntax')
  finish
endif

syntax match lirOpcode /\%(=\s\|^\s\+\)\@<=\h\w*/
syntax keyword lirKeyword fn entry struct global const spec
syntax keyword lirControl if else loop switch case default block break continue repeat yield fallthrough return terminate unreachable
syntax match lirType /\<\%(bool\|[isuf]\%(8\|16\|32\|64\)\)\%(x\d\+\)*\>\|\<ptr\>/
syntax match lirValue /%[[:alnum:]_.]\+/
syntax match lirGlobal /@[[:alnum:]_.]\+/
syntax match lirNumber /-\?\<\d[[:alnum:]_.]*\|\<\%(true\|false\|undef\)\>/
syntax region lirString start=/"/ skip=/\\./ end=/"/ oneline
syntax match lirComment "//.*"

highlight default link lirOpcode Function
highlight default link lirKeyword Keyword
highlight default link lirControl Conditional
highlight default link lirType Type
highlight default link lirValue Identifier
highlight default link lirGlobal PreProc
highlight default link lirNumber Number
highlight default link lirString String
highlight default link lirComment Comment

let b:current_syntax = 'lir'
