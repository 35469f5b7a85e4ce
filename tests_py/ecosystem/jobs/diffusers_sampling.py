"""diffusers: a training step, a saved pipeline, and latent sampling with several schedulers."""

import json

import diffusers
import torch

torch.manual_seed(0)
small = {"block_out_channels": (8, 16), "norm_num_groups": 4, "layers_per_block": 1}
unet = diffusers.UNet2DModel(
    sample_size=8,
    down_block_types=("DownBlock2D", "AttnDownBlock2D"),
    up_block_types=("AttnUpBlock2D", "UpBlock2D"),
    **small,
)
scheduler = diffusers.DDPMScheduler()
images, noise, times = torch.rand(2, 3, 8, 8), torch.randn(2, 3, 8, 8), torch.tensor([10, 700])
unet.enable_gradient_checkpointing()
predicted = unet(scheduler.add_noise(images, noise, times), times).sample
loss = torch.nn.functional.mse_loss(predicted, noise)
loss.backward()
figures = {"step": [loss.item(), unet.conv_in.weight.grad.norm().item()]}

diffusers.DDPMPipeline(unet, scheduler).save_pretrained("pipeline")
pipeline = diffusers.DiffusionPipeline.from_pretrained("pipeline")
drawn = pipeline(num_inference_steps=3, generator=torch.manual_seed(1), output_type="np").images
figures["pipeline"] = drawn[0, 0].flatten().tolist()

conditioned = diffusers.UNet2DConditionModel(
    down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
    up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
    cross_attention_dim=8,
    attention_head_dim=2,
    **small,
)
decoder = diffusers.AutoencoderKL(block_out_channels=(8,), norm_num_groups=4)
text = torch.randn(1, 3, 8)
for name in ("DDIM", "PNDM", "EulerAncestralDiscrete", "DPMSolverMultistep", "UniPCMultistep"):
    scheduler = getattr(diffusers, f"{name}Scheduler")()
    scheduler.set_timesteps(4)
    latents = torch.randn(1, 4, 8, 8) * scheduler.init_noise_sigma
    with torch.no_grad():
        for time in scheduler.timesteps:
            noise = conditioned(scheduler.scale_model_input(latents, time), time, text).sample
            latents = scheduler.step(noise, time, latents).prev_sample
        figures[name] = decoder.decode(latents / latents.std()).sample[0, 0, 0].tolist()
print(json.dumps(figures))
