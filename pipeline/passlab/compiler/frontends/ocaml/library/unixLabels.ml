(* Unix under its labelled interface. Compile it with -nolabels, as ListLabels is. *)

include Unix
