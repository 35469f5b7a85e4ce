"""Synchronised batch norms import these, and call them only with replicas on several GPUs."""

from gotensor._errors import refusing


class _BetweenReplicas:
    apply = staticmethod(refusing("an exchange between replicas", "DataParallel uses one device"))


Broadcast = Gather = ReduceAddCoalesced = Scatter = _BetweenReplicas
