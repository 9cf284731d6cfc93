open Check

let tokens lexbuf =
  let rec loop () =
    let token = Calc_lexer.token lexbuf in
    show (token, Lexing.lexeme lexbuf, Lexing.lexeme_start_p lexbuf, Lexing.lexeme_end lexbuf);
    if token <> Calc_parser.EOF then loop ()
  in
  attempt loop

let byte_by_byte text =
  let input = Seq.to_dispenser (String.to_seq text) in
  Lexing.from_function (fun bytes _ ->
      Option.fold (input ()) ~none:0 ~some:(fun c ->
          Bytes.set bytes 0 c;
          1))

let run () =
  let text = "12 + 3.5*(name\n- 4.) /* a /* nested */ comment */;" in
  List.iter tokens [ Lexing.from_string text; byte_by_byte text; Lexing.from_string "1 ? 2" ];
  each [ "key=12"; "long_key=7:tail"; "a=1:"; "=" ] (fun text -> Setting_lexer.setting (byte_by_byte text))
