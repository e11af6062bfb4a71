<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS profile for raw video. The default shared-memory segment (512 kB) is smaller than one frame, so frames
     are lost or late. It matters in the publisher: start the camera driver with FASTDDS_DEFAULT_PROFILES_FILE
     (up to Jazzy: FASTRTPS_DEFAULT_PROFILES_FILE) set to this file. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>4194304</maxMessageSize>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>other_hosts</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_frames" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>other_hosts</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
