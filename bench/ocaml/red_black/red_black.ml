(* Persistent red-black trees behind a functor: keeps many versions of a map alive, and checks the
   last against the standard library's. *)

module Make (Key : Map.OrderedType) = struct
  type colour = Red | Black
  type 'a t = Empty | Tree of colour * 'a t * (Key.t * 'a) * 'a t

  let rec find_opt key = function
    | Empty -> None
    | Tree (_, left, (k, data), right) ->
        let order = Key.compare key k in
        if order = 0 then Some data else find_opt key (if order < 0 then left else right)

  let balance colour left entry right =
    match (colour, left, entry, right) with
    | Black, Tree (Red, Tree (Red, a, x, b), y, c), z, d
    | Black, Tree (Red, a, x, Tree (Red, b, y, c)), z, d
    | Black, a, x, Tree (Red, Tree (Red, b, y, c), z, d)
    | Black, a, x, Tree (Red, b, y, Tree (Red, c, z, d)) ->
        Tree (Red, Tree (Black, a, x, b), y, Tree (Black, c, z, d))
    | _ -> Tree (colour, left, entry, right)

  let add key data tree =
    let rec insert = function
      | Empty -> Tree (Red, Empty, (key, data), Empty)
      | Tree (colour, left, ((k, _) as entry), right) ->
          let order = Key.compare key k in
          if order < 0 then balance colour (insert left) entry right
          else if order > 0 then balance colour left entry (insert right)
          else Tree (colour, left, (key, data), right)
    in
    match insert tree with Tree (_, left, entry, right) -> Tree (Black, left, entry, right) | Empty -> Empty

  let rec fold f tree acc =
    match tree with
    | Empty -> acc
    | Tree (_, left, (key, data), right) -> fold f right (f key data (fold f left acc))

  (* Fails unless every path has the same number of black nodes. *)
  let rec black_height = function
    | Empty -> 1
    | Tree (colour, left, _, right) ->
        let height = black_height left in
        assert (height = black_height right);
        if colour = Black then height + 1 else height
end

module Ledger = Make (Int)
module Reference = Map.Make (Int)

let () =
  let deposits = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 80_000 in
  let ledger = ref Ledger.Empty and reference = ref Reference.empty and versions = ref [] in
  Random.init 29;
  for step = 1 to deposits do
    let account = Random.int (deposits / 4) in
    let balance = step + Option.value (Ledger.find_opt account !ledger) ~default:0 in
    ledger := Ledger.add account balance !ledger;
    reference := Reference.add account balance !reference;
    if step mod (deposits / 8) = 0 then versions := (step, !ledger) :: !versions
  done;
  let describe (step, version) =
    let accounts, total = Ledger.fold (fun _ amount (n, sum) -> (n + 1, sum + amount)) version (0, 0) in
    Printf.printf "after %d deposits: %d accounts hold %d, black height %d\n" step accounts total
      (Ledger.black_height version)
  in
  List.iter describe (List.rev !versions);
  let entries = List.rev (Ledger.fold (fun key data rest -> (key, data) :: rest) !ledger []) in
  Printf.printf "agrees with Map: %b\n" (entries = Reference.bindings !reference)
