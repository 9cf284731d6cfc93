type template = Ground of Term.t | Slot of int | Build of string * template array
type clause = { slots : int; head : template array; body : template }
type t = (string * int, clause list) Hashtbl.t

let create () = Hashtbl.create 64
let find database name arity = Hashtbl.find_opt database (name, arity)
let is_ground = function Ground _ -> true | Slot _ | Build _ -> false

let add database term =
  let slots = Hashtbl.create 8 in
  let rec template term =
    match Term.deref term with
    | Var { id; _ } ->
        if not (Hashtbl.mem slots id) then Hashtbl.add slots id (Hashtbl.length slots);
        Slot (Hashtbl.find slots id)
    | Compound (name, args) ->
        let parts = Array.map template args in
        if Array.for_all is_ground parts then Ground (Term.copy term) else Build (name, parts)
    | constant -> Ground constant
  in
  let head, body =
    match Term.deref term with
    | Compound (":-", [| head; body |]) -> (head, template body)
    | fact -> (fact, Ground (Atom "true"))
  in
  let name, head =
    match Term.deref head with
    | Atom name -> (name, [||])
    | Compound (name, args) -> (name, Array.map template args)
    | Int _ | Var _ -> invalid_arg "a clause needs a head"
  in
  let earlier = Option.value (find database name (Array.length head)) ~default:[] in
  let clause = { slots = Hashtbl.length slots; head; body } in
  Hashtbl.replace database (name, Array.length head) (earlier @ [ clause ])

let rec instantiate frame = function
  | Ground term -> term
  | Build (name, parts) -> Term.Compound (name, Array.map (instantiate frame) parts)
  | Slot i ->
      if Option.is_none frame.(i) then frame.(i) <- Some (Term.fresh ());
      Option.get frame.(i)

(* Builds no term where the argument already has the template's shape. *)
let rec matches frame template term =
  match (template, Term.deref term) with
  | Slot i, term when Option.is_none frame.(i) ->
      frame.(i) <- Some term;
      true
  | Build (f, parts), Compound (g, args) ->
      String.equal f g && Array.length parts = Array.length args && Array.for_all2 (matches frame) parts args
  | Build _, (Atom _ | Int _) -> false
  | _, term -> Term.unify (instantiate frame template) term

let resolve clause args =
  let frame = Array.make clause.slots None in
  if Array.for_all2 (matches frame) clause.head args then Some (instantiate frame clause.body) else None
