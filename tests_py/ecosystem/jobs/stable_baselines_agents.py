"""Stable-Baselines3: each algorithm learns briefly, and is saved, loaded and asked to act."""

import json

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.envs import FakeImageEnv, SimpleMultiObsEnv

SMALL = {"net_arch": [16]}
ROLLOUTS = {"n_steps": 32, "batch_size": 16, "n_epochs": 2}
REPLAY = {"learning_starts": 48, "batch_size": 16, "buffer_size": 100}
AGENTS = {
    "ppo": (sb3.PPO, "MlpPolicy", "CartPole-v1", ROLLOUTS),
    "ppo with state noise": (sb3.PPO, "MlpPolicy", "Pendulum-v1", ROLLOUTS | {"use_sde": True}),
    "ppo on images": (sb3.PPO, "CnnPolicy", FakeImageEnv(6, 36, 36), ROLLOUTS),
    "a2c": (sb3.A2C, "MlpPolicy", "CartPole-v1", {}),
    "dqn": (sb3.DQN, "MlpPolicy", "CartPole-v1", REPLAY),
    "dqn on dicts": (sb3.DQN, "MultiInputPolicy", None, REPLAY),
    "sac": (sb3.SAC, "MlpPolicy", "Pendulum-v1", REPLAY),
    "td3": (sb3.TD3, "MlpPolicy", "Pendulum-v1", REPLAY),
}

figures = {}
for name, (algorithm, policy, world, options) in AGENTS.items():
    np.random.seed(0)
    world = world or SimpleMultiObsEnv(random_start=False)
    if isinstance(world, FakeImageEnv):
        world.observation_space.seed(0)
    agent = algorithm(policy, world, policy_kwargs=SMALL.copy(), seed=0, device="cpu", **options)
    agent.learn(64)
    agent.save("agent")
    loaded = algorithm.load("agent", device="cpu")
    action, _ = loaded.predict(agent.get_env().reset(), deterministic=True)
    weights = torch.nn.utils.parameters_to_vector(loaded.policy.parameters()).double()
    logged = [value for key, value in sorted(agent.logger.name_to_value.items()) if "loss" in key]
    figures[name] = [*action.flatten().tolist(), weights.norm().item(), *map(float, logged)]
print(json.dumps(figures))
