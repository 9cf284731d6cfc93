{ open Calc_parser }

let digits = ['0'-'9']+
let name = ['a'-'z' '_']+

rule token = parse
  | ' ' { token lexbuf }
  | '\n' { Lexing.new_line lexbuf; token lexbuf }
  | "/*" { comment lexbuf; token lexbuf }
  | digits ('.' digits?)? as text { NUMBER (float_of_string text) }
  | name as text { NAME text }
  | '+' { PLUS }
  | '-' { MINUS }
  | '*' { TIMES }
  | '(' { OPEN }
  | ')' { CLOSE }
  | ';' { SEMICOLON }
  | eof { EOF }

and comment = parse
  | "*/" { () }
  | "/*" { comment lexbuf; comment lexbuf }
  | _ { comment lexbuf }
