type t = { priority : int; left : int; right : int }

let argument_priority = 999
let clause_priority = 1200

let table =
  let group associativity priority names =
    let side wanted = if associativity = wanted then priority else priority - 1 in
    List.map (fun name -> (name, { priority; left = side `Left; right = side `Right })) names
  in
  [
    group `Neither clause_priority [ ":-" ];
    group `Right 1100 [ ";" ];
    group `Right 1050 [ "->" ];
    group `Right 1000 [ "," ];
    group `Neither 700 [ "="; "\\="; "=="; "is"; "<"; ">"; "=<"; ">="; "=:="; "=\\=" ];
    group `Left 500 [ "+"; "-" ];
    group `Left 400 [ "*"; "/"; "mod" ];
    group `Right 200 [ "^" ];
  ]
  |> List.concat |> List.to_seq |> Hashtbl.of_seq

let find = Hashtbl.find_opt table
