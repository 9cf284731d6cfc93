(* Exceptions as control flow: makes Sudoku puzzles by removing clues while one solution remains.
   Contradictions, early exits and found solutions all travel as exceptions. *)

exception Contradiction
exception Solved of int array
exception Ambiguous

let cells = List.init 81 Fun.id
let digits = List.init 9 Fun.id
let anything = (1 lsl 9) - 1

let peers =
  let box cell = (cell / 27, cell mod 9 / 3) in
  let related a b = a <> b && (a / 9 = b / 9 || a mod 9 = b mod 9 || box a = box b) in
  Array.init 81 (fun cell -> List.filter (related cell) cells)

let rec count_bits set = if set = 0 then 0 else 1 + count_bits (set land (set - 1))

(* A board holds the set of each cell's candidates. *)
let rec restrict board allowed cell =
  let left = board.(cell) land allowed in
  if left = 0 then raise Contradiction;
  if left <> board.(cell) then (
    board.(cell) <- left;
    if left land (left - 1) = 0 then List.iter (restrict board (lnot left)) peers.(cell))

let tightest_cell board =
  let exception Good_enough of int in
  let consider (best, fewest) cell =
    match count_bits board.(cell) with
    | 2 -> raise_notrace (Good_enough cell)
    | n when n > 1 && n < fewest -> (cell, n)
    | _ -> (best, fewest)
  in
  match List.fold_left consider (-1, 10) cells with
  | -1, _ -> raise Not_found
  | cell, _ | (exception Good_enough cell) -> cell

let rec search ~order ~found board =
  match tightest_cell board with
  | exception Not_found -> found board
  | cell ->
      let attempt digit =
        try
          let board = Array.copy board in
          restrict board (1 lsl digit) cell;
          search ~order ~found board
        with Contradiction -> ()
      in
      List.iter attempt (order ())

let shuffled list =
  let items = Array.of_list list in
  Array.shuffle ~rand:Random.int items;
  Array.to_list items

let random_solution () =
  let found board = raise (Solved board) in
  match search ~order:(fun () -> shuffled digits) ~found (Array.make 81 anything) with
  | () -> assert false
  | exception Solved board -> board

let has_one_solution solution clues =
  let board = Array.make 81 anything in
  List.iter (fun cell -> restrict board solution.(cell) cell) clues;
  let found board = if board <> solution then raise Ambiguous in
  match search ~order:(fun () -> digits) ~found board with () -> true | exception Ambiguous -> false

let make_puzzle () =
  let solution = random_solution () in
  let try_without clues cell =
    let fewer = List.filter (fun clue -> clue <> cell) clues in
    if has_one_solution solution fewer then fewer else clues
  in
  let clues = List.fold_left try_without cells (shuffled cells) in
  let symbol cell = if List.mem cell clues then "123456789".[count_bits (solution.(cell) - 1)] else '.' in
  (String.init 81 symbol, List.length clues)

let () =
  let puzzles = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 60 in
  Random.init 23;
  for _ = 1 to puzzles do
    let grid, clues = make_puzzle () in
    Printf.printf "%s %d\n" grid clues
  done
