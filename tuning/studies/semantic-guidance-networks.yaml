recipe: semantic-guidance
grid:
  image:
    VGG16: {streams.image.network: vgg16.tv_in1k}
    ResNet152: {streams.image.network: resnet152.tv_in1k}
    SE-ResNet152: {streams.image.network: legacy_seresnet152.in1k}
    VGG16 + ResNeXt101: {streams.image.network: [vgg16.tv_in1k, resnext101_32x8d.tv_in1k]}
    ResNet152 + ResNeXt101: {streams.image.network: [resnet152.tv_in1k, resnext101_32x8d.tv_in1k]}
    SE-ResNet152 + ResNeXt101:
      streams.image.network: [legacy_seresnet152.in1k, resnext101_32x8d.tv_in1k]
  model.encoder: [lstm, transformer]
  model.metric_weight: [0, 1]
