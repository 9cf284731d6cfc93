open Check

let run () =
  each [ -1; 0; 9; 39; 65; 92; 122; 127; 255; 256 ] (fun code ->
      let c = Char.chr code in
      Char.(escaped c, lowercase_ascii c, uppercase_ascii c, compare c 'a', hash c))
