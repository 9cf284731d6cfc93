(* A bank's ledger in a monad of state and errors, built by functors. A batch of orders either
   succeeds as a whole or is rolled back. *)

module type MONAD = sig
  type 'a t

  val return : 'a -> 'a t
  val bind : 'a t -> ('a -> 'b t) -> 'b t
end

module Operations (M : MONAD) = struct
  let ( let* ) = M.bind
  let ( let+ ) m f = M.bind m (fun x -> M.return (f x))
  let ( and+ ) a b = M.bind a (fun x -> M.bind b (fun y -> M.return (x, y)))
  let unless condition action = if condition then M.return () else action

  let rec fold f acc = function
    | [] -> M.return acc
    | item :: rest ->
        let* acc = f acc item in
        fold f acc rest

  let iter f = fold (fun () -> f) ()

  let traverse f items =
    let+ reversed = fold (fun acc item -> let+ y = f item in y :: acc) [] items in
    List.rev reversed
end

module State_error (P : sig type state type error end) : sig
  include MONAD

  val gets : (P.state -> 'a) -> 'a t
  val modify : (P.state -> P.state) -> unit t
  val fail : P.error -> 'a t

  (* The handler starts from the state that the failed action started from. *)
  val catch : 'a t -> (P.error -> 'a t) -> 'a t
  val run : 'a t -> P.state -> ('a * P.state, P.error) result
end = struct
  type 'a t = P.state -> ('a * P.state, P.error) result

  let return x state = Ok (x, state)
  let bind m f state = match m state with Ok (x, state) -> f x state | Error e -> Error e
  let gets f state = Ok (f state, state)
  let modify f state = Ok ((), f state)
  let fail error _ = Error error
  let catch m handler state = match m state with Error e -> handler e state | ok -> ok
  let run m state = m state
end

module Accounts = Map.Make (Int)
module Tally = Map.Make (String)

type account = { balance : int; overdraft : int; frozen : bool }
type bank = { accounts : account Accounts.t; fees : int; seed : int; outcomes : int Tally.t }
type refusal = Unknown of int | Frozen of int | Short of { account : int; by : int }

type order =
  | Deposit of int * int
  | Transfer of { source : int; target : int; amount : int }
  | Payroll of int * int list
  | Level of int * int
  | Freeze of int * bool
  | Otherwise of order * order

module Bank = State_error (struct type state = bank type error = refusal end)
open Bank
open Operations (Bank)

let customers = 40

let find id =
  let* found = gets (fun bank -> Accounts.find_opt id bank.accounts) in
  match found with Some account -> return account | None -> fail (Unknown id)

let store id account =
  modify (fun bank -> { bank with accounts = Accounts.add id account bank.accounts })

let credit id amount =
  let* account = find id in
  let* () = unless (not account.frozen) (fail (Frozen id)) in
  let balance = account.balance + amount in
  let* () = unless (balance >= -account.overdraft) (fail (Short { account = id; by = -balance })) in
  store id { account with balance }

let transfer source target amount =
  let fee = 1 + (amount / 20) in
  let* () = credit source (-amount - fee) in
  let* () = credit target amount in
  modify (fun bank -> { bank with fees = bank.fees + fee })

let rec execute = function
  | Deposit (id, amount) -> credit id amount
  | Transfer { source; target; amount } -> transfer source target amount
  | Payroll (employer, staff) -> iter (fun id -> transfer employer id (100 + id)) staff
  | Level (a, b) ->
      let* gap =
        let+ first = find a and+ second = find b in
        (first.balance - second.balance) / 2
      in
      if gap >= 0 then transfer a b gap else transfer b a (-gap)
  | Freeze (id, frozen) ->
      let* account = find id in
      store id { account with frozen }
  | Otherwise (first, second) -> catch (execute first) (fun _ -> execute second)

let random bound =
  let next seed = ((seed * 1_103_515_245) + 12_345) land 0x3FFF_FFFF in
  let* () = modify (fun bank -> { bank with seed = next bank.seed }) in
  gets (fun bank -> (bank.seed lsr 8) mod bound)

(* One number more than there are accounts, so that some orders name none. *)
let customer = random (customers + 1)
let several count action = traverse (fun _ -> action) (List.init count Fun.id)

let rec random_order () =
  let* kind = random 10 in
  let* id = customer in
  match kind with
  | 0 -> let+ amount = random 400 in Deposit (id, amount)
  | 1 -> let+ staff = several 4 customer in Payroll (id, staff)
  | 2 -> let+ other = customer in Level (id, other)
  | 3 -> let+ chance = random 30 in Freeze (id, chance = 0)
  | 4 -> let+ first = random_order () and+ second = random_order () in Otherwise (first, second)
  | _ -> let+ target = customer and+ amount = random 900 in Transfer { source = id; target; amount }

let record outcome =
  let bump count = Some (1 + Option.value count ~default:0) in
  modify (fun bank -> { bank with outcomes = Tally.update outcome bump bank.outcomes })

let describe = function
  | Unknown _ -> "unknown account"
  | Frozen _ -> "frozen account"
  | Short { by; _ } -> if by > 1000 then "far short of funds" else "short of funds"

let batch size =
  let* orders = several size (random_order ()) in
  catch
    (let* () = iter execute orders in
     record "accepted")
    (fun refusal -> record (describe refusal))

let rec days remaining =
  if remaining = 0 then return ()
  else
    let* () = iter batch [ 1; 2; 3; 5 ] in
    days (remaining - 1)

let simulate n =
  let ids = List.init customers Fun.id in
  let* () = iter (fun id -> store id { balance = 2000; overdraft = 20 * id; frozen = false }) ids in
  let* () = days n in
  traverse (fun id -> let+ account = find id in account.balance) ids

let () =
  let n = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 30_000 in
  let empty = { accounts = Accounts.empty; fees = 0; seed = 11; outcomes = Tally.empty } in
  match run (simulate n) empty with
  | Error refusal -> print_endline (describe refusal)
  | Ok (balances, bank) ->
      Tally.iter (Printf.printf "%s: %d\n") bank.outcomes;
      Printf.printf "fees %d, deposits %d, richest %d, poorest %d\n" bank.fees
        (List.fold_left ( + ) 0 balances)
        (List.fold_left max min_int balances)
        (List.fold_left min max_int balances)
