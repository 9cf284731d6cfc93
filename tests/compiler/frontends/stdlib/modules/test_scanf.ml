open Check

let run () =
  each [ "12 0x1f 2.5e1 word \"q\\n\" 'c' true"; "12 zz"; "" ] (fun text ->
      Scanf.sscanf text "%d %i %f %s %S %C %B" (fun a b c d e f g -> (a, b, c, d, e, f, g)));
  show (Scanf.sscanf "ab12:rest;9" "%[a-z]%2Ld:%s@;%n%_d%!" (fun a b c d -> (a, b, c, d)));
  show (Scanf.sscanf_opt "x" "%d" Fun.id, Scanf.unescaped "\\065\\t", Scanf.sscanf "0x1p4" "%h" Fun.id);
  show (Scanf.scanf " %d %d %[^\n]" (fun a b rest -> (a + b, rest)))
