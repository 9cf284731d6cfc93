open Check

let parse text = Calc_parser.statements Calc_lexer.token (Lexing.from_string text)

let run () =
  let nested = String.make 300 '(' ^ "1" ^ String.make 300 ')' ^ ";" in
  each [ ""; "1 + 2 * 3; (4 - 1.5) - 1;"; "1 + + 2 2; 3;"; "1 +"; ")"; "bad; 2;"; nested ] parse;
  show (Parsing.set_trace true);
  attempt (fun () -> parse "2.5 * x; + 1;");
  show (Parsing.set_trace false);
  Parsing.clear_parser ()
