# Tocsin's own wording. Every language but English is machine-made, and nobody has reviewed it.
# An agency's file has this shape, and may leave out whatever it does not replace.
version: 1
languages:
  en-US:
    events: {wildfire: Wildfire, surge: Storm surge, smoke: Heavy smoke}
    evacuate:
      short: "{event} near {area}. LEAVE NOW."
      long: "{event} near {area}. Your life is in danger. Leave now. Help neighbors if you can."
    prepare:
      short: "{event} near {area}. Get ready to leave."
      long: "{event} near {area}. Get ready to leave. If you need more time or help, go now."
    cancel:
      short: "The warning for {area} has ended."
      long: "The warning for {area} has ended. Follow local officials before you return."
    route: "Take {route}."
    shelter: "Shelter: {shelter}."
    exercise: "EXERCISE."
  es-US:
    reviewed: false
    events: {wildfire: Incendio forestal, surge: Marejada ciclónica, smoke: Humo denso}
    evacuate:
      short: "{event} cerca de {area}. SALGA YA."
      long: "{event} cerca de {area}. Su vida corre peligro. Salga ahora. Ayude a sus vecinos si puede."
    prepare:
      short: "{event} cerca de {area}. Prepárese para salir."
      long: "{event} cerca de {area}. Prepárese para salir. Si necesita más tiempo o ayuda, váyase ahora."
    cancel:
      short: "La alerta para {area} ha terminado."
      long: "La alerta para {area} ha terminado. Siga a las autoridades locales antes de regresar."
    route: "Tome {route}."
    shelter: "Refugio: {shelter}."
    exercise: "SIMULACRO."
  zh-Hans:
    reviewed: false
    events: {wildfire: 山火, surge: 风暴潮, smoke: 浓烟}
    evacuate:
      short: "{area}附近有{event}。请立即撤离。"
      long: "{area}附近有{event}，危及生命。请立即撤离。如有可能，请帮助邻居。"
    prepare:
      short: "{area}附近有{event}。请准备撤离。"
      long: "{area}附近有{event}。请准备撤离。如需更多时间或帮助，请现在就走。"
    cancel:
      short: "{area}的警报已解除。"
      long: "{area}的警报已解除。返回前请听从当地官员的指示。"
    route: "请走{route}。"
    shelter: "避难所：{shelter}。"
    exercise: "演习。"
  vi:
    reviewed: false
    events: {wildfire: Cháy rừng, surge: Nước dâng do bão, smoke: Khói dày đặc}
    evacuate:
      short: "{event} gần {area}. SƠ TÁN NGAY."
      long: "{event} gần {area}. Tính mạng quý vị đang gặp nguy hiểm. Hãy sơ tán ngay. Giúp hàng xóm nếu có thể."
    prepare:
      short: "{event} gần {area}. Chuẩn bị sơ tán."
      long: "{event} gần {area}. Hãy chuẩn bị sơ tán. Nếu cần thêm thời gian hoặc trợ giúp, hãy đi ngay."
    cancel:
      short: "Cảnh báo cho {area} đã kết thúc."
      long: "Cảnh báo cho {area} đã kết thúc. Hãy làm theo chính quyền địa phương trước khi trở về."
    route: "Đi theo {route}."
    shelter: "Nơi trú ẩn: {shelter}."
    exercise: "DIỄN TẬP."
  tl:
    reviewed: false
    events: {wildfire: Sunog sa gubat, surge: Daluyong, smoke: Makapal na usok}
    evacuate:
      short: "{event} malapit sa {area}. LUMIKAS NA."
      long: "{event} malapit sa {area}. Nanganganib ang buhay mo. Lumikas na ngayon. Tulungan ang kapitbahay kung kaya."
    prepare:
      short: "{event} malapit sa {area}. Maghandang lumikas."
      long: "{event} malapit sa {area}. Maghandang lumikas. Kung kailangan mo ng dagdag na oras o tulong, umalis na."
    cancel:
      short: "Tapos na ang babala para sa {area}."
      long: "Tapos na ang babala para sa {area}. Sundin ang mga lokal na opisyal bago bumalik."
    route: "Dumaan sa {route}."
    shelter: "Kanlungan: {shelter}."
    exercise: "PAGSASANAY."
  ko:
    reviewed: false
    events: {wildfire: 산불, surge: 폭풍 해일, smoke: 짙은 연기}
    evacuate:
      short: "{area} 인근 {event} 발생. 즉시 대피하세요."
      long: "{area} 인근 {event} 발생. 생명이 위험합니다. 즉시 대피하세요. 가능하면 이웃을 도와주세요."
    prepare:
      short: "{area} 인근 {event} 발생. 대피를 준비하세요."
      long: "{area} 인근 {event} 발생. 대피를 준비하세요. 시간이나 도움이 더 필요하면 지금 떠나세요."
    cancel:
      short: "{area} 경보가 해제되었습니다."
      long: "{area} 경보가 해제되었습니다. 돌아가기 전에 현지 당국의 안내를 따르세요."
    route: "대피 경로: {route}."
    shelter: "대피소: {shelter}."
    exercise: "훈련."
