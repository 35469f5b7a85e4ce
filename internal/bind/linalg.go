package bind

import (
	"gotensor/engine"
	"gotensor/engine/ops"
)

func init() { register(linalgEntries) }

var linalgEntries = []entry{
	{
		forms:     function | method,
		signature: "lu(Tensor self, bool pivot=True, bool get_infos=False) -> (Tensor LU, Tensor pivots, Tensor info)",
		doc:       "The results of linalg.lu_factor_ex, the last of them only with get_infos.",
		run: func(c *call) {
			lu, pivots, info := ops.LinalgLuFactorEx(c.scope, c.tensor(0), c.bool(1), false)
			if c.bool(2) {
				c.returnNamed(lu, pivots, info)
			} else {
				c.returnTensors([]*engine.Tensor{lu, pivots})
			}
		},
	},
}
