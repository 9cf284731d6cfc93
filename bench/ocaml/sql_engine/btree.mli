(** Mutable B-trees. A key may have several entries. *)

module Make (Key : Map.OrderedType) : sig
  type 'a t

  val create : unit -> 'a t
  val add : 'a t -> Key.t -> 'a -> unit

  val find_all : 'a t -> Key.t -> 'a list
  (** Newest first. *)
end
