open Check

let run () = show Unit.(equal () (), compare () (), to_string ())
