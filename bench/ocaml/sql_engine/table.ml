module Index = Btree.Make (Value)

type row = Value.t array
type t = { columns : string list; rows : row Dynarray.t; indexes : (string * (int * row Index.t)) list }

let create ~columns ~indexed =
  let index name = (name, (Option.get (List.find_index (String.equal name) columns), Index.create ())) in
  { columns; rows = Dynarray.create (); indexes = List.map index indexed }

let columns table = table.columns
let scan table = Dynarray.to_seq table.rows

let insert table row =
  Dynarray.add_last table.rows row;
  List.iter (fun (_, (position, index)) -> Index.add index row.(position) row) table.indexes

let index table name = Option.map (fun (_, index) -> Index.find_all index) (List.assoc_opt name table.indexes)
