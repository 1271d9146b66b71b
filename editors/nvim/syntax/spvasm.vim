" SPIR-V assembly, as SPIRV-Tools writes it.

if exists('b:current_syntax')
  finish
endif

syntax match spvasmEnumerant /\<\u\w*/
syntax match spvasmOpcode /\<Op\u\w*/
syntax match spvasmId /%[[:alnum:]_.]\+/
syntax match spvasmNumber /-\?\<\d[[:alnum:]_.+-]*/
syntax region spvasmString start=/"/ skip=/\\./ end=/"/
syntax match spvasmComment /;.*/

highlight default link spvasmEnumerant Type
highlight default link spvasmOpcode Statement
highlight default link spvasmId Identifier
highlight default link spvasmNumber Number
highlight default link spvasmString String
highlight default link spvasmComment Comment

let b:current_syntax = 'spvasm'
