package bind

import (
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(checkpointEntries) }

// checkpointEntries serve utils.checkpoint. A node's own hooks name it by a handle, which doesn't keep it alive.
var checkpointEntries = []entry{
	{
		forms: function, signature: "_node_count() -> int",
		doc: "A mark that is older than every node made from now on.",
		run: func(c *call) { c.returnInt(int(c.scope.Internal().NodeCount())) },
	},
	{
		forms: function, signature: "_saving_nodes(Tensor[] outputs, int mark) -> Any",
		doc: "A pair of node and handle for each node behind the outputs that is newer than the mark, and saved a tensor.",
		run: savingNodes,
	},
	{
		forms: function, signature: "_take_saved(Object handle, bool checked) -> Any",
		doc: "Removes a node's saved tensors and returns them, with None for those that stay.",
		run: func(c *call) {
			c.returnTensors(typeobj.Unwrap[weakNode](c.args[0]).node.Internal().TakeSaved(c.scope, c.bool(1)))
		},
	},
	{
		forms: function, signature: "_put_saved(Object handle, Object tensors) -> None",
		doc: "Gives a node the tensors that were taken from one like it.",
		run: func(c *call) { typeobj.Unwrap[weakNode](c.args[0]).node.Internal().PutSaved(c.tensors(1)) },
	},
}

func savingNodes(c *call) {
	var pairs []*cpy.Object
	for _, node := range c.scope.Internal().SavingNodes(c.tensors(0), uint64(c.int(1))) {
		pairs = append(pairs, c.Tuple(nil, c.NodeObject(node), c.OpaqueObject(weakNode{node})))
	}
	c.Return(c.Tuple(nil, pairs...))
}
