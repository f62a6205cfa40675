<author id="1" type="twitter" lang="en" age_group="18-24" gender="female" extroverted="0.2" stable="0.1" agreeable="0.3" conscientious="0.1" open="0.0"/>
